"""A camera and a detector, as one sensor."""

from pi_app.devices.interfaces import Camera
from pi_app.vision.motion import PictureMotion
from pi_app.vision.sight import Detector, Sight


class CameraSensor:
    def __init__(self, camera: Camera, detector: Detector) -> None:
        self._camera, self._detector = camera, detector
        self._motion = PictureMotion()

    def look(self) -> Sight | None:
        frame = self._camera.newest()
        if frame is None:
            return None
        readings, blind, outline, suspected = self._detector.detect(frame.image)
        frozen, still = self._motion.update(frame.image)
        return Sight(readings, frame.arrived_s, blind or frozen, still, frame.image, outline, suspected)
