"""BDPI and the driver that feeds it."""
