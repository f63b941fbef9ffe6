"""A frame with what the chair makes of it drawn on top."""

from collections.abc import Sequence

import cv2
import numpy as np

from pi_app.vision.geometry import BIN_PX
from pi_app.vision.sight import HEIGHT_PX, WIDTH_PX, Floats, Image

READING_BGR = (255, 230, 0)
ALARM_BGR = (40, 40, 255)
REGION_BGR = (0, 200, 255)


def draw_overlay(image: Image, readings: Floats, regions: Sequence[Floats], blind: bool) -> Image:
    """`regions` are the backup policy's polygons, in pixels; the first, where it stops the chair, is tinted red."""
    polygons = [np.rint(region).astype(np.int32) for region in regions]
    drawn = image.copy()
    if polygons:
        cv2.fillPoly(drawn, polygons[:1], ALARM_BGR)
        cv2.addWeighted(drawn, 0.2, image, 0.8, 0, dst=drawn)
        cv2.polylines(drawn, polygons, True, REGION_BGR, 1, cv2.LINE_AA)
    if blind:
        cv2.rectangle(drawn, (0, 0), (WIDTH_PX, 28), ALARM_BGR, cv2.FILLED)
        cv2.putText(drawn, "BLIND", (WIDTH_PX // 2 - 32, 21), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255, 255, 255), 2)
        return drawn
    for index, reading in enumerate(readings):
        left, row = index * BIN_PX, min(max(round((1 - reading) * HEIGHT_PX), 1), HEIGHT_PX - 2)
        drawn[row - 1 : row + 1, left : left + BIN_PX] = READING_BGR
        drawn[row + 1, left : left + BIN_PX] = 0  # so that it shows on a pale floor too
    return drawn
