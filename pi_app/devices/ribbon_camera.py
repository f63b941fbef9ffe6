"""Pictures from a Raspberry Pi's ribbon camera, which OpenCV opens but cannot read."""

from pi_app.devices.camera import Pictures
from pi_app.errors import UserError

READ_TIMEOUT_S = 2.0


def ribbon_camera() -> Pictures:
    try:
        from picamera2 import Picamera2
    except ImportError:
        raise UserError("Picamera2 is missing. Run `sudo apt install python3-picamera2`.") from None
    if not Picamera2.global_camera_info():
        raise UserError("The ribbon camera is missing. Switch the Pi off and reseat both ends of the ribbon.")
    with Picamera2() as camera:
        width, height = camera.sensor_resolution
        camera.configure(
            camera.create_video_configuration(
                main={"size": (640, 480), "format": "RGB888"},  # whose bytes are in OpenCV's order
                raw={"size": (width // 2, height // 2)},  # Smaller sensor modes crop the view.
                controls={"FrameRate": 30},
                queue=False,
            )
        )
        camera.start()
        while True:
            try:
                yield camera.wait(camera.capture_array(wait=False), timeout=READ_TIMEOUT_S)
            except TimeoutError:
                camera.cancel_all_and_flush()  # Otherwise closing waits for that capture for ever.
                return
