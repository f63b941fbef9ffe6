"""Frames to readings: detectors, blindness and camera geometry."""
