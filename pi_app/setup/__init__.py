"""Setting a chair up: flashing, calibration and the doctor's checks. None of it runs while the chair drives."""
