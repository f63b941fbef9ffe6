"""Talking to the Arduino outside the loop, where waiting is allowed."""

import math
import time
from contextlib import closing

from pi_app.config import JoystickCalibration
from pi_app.devices.arduino import Arduino
from pi_app.devices.serial_line import Report
from pi_app.devices.serial_port import SerialPort
from pi_app.errors import UserError

BOOT_S = 4.5  # Opening the port resets it, and a bootloader can take 3 s.
EEPROM_WRITE_S = 0.2


def ask_arduino(port_name: str, store: JoystickCalibration | None = None) -> tuple[Report, JoystickCalibration]:
    """Its state and its joystick settings, after storing any new ones. It is never armed."""
    with closing(SerialPort(port_name)) as port:
        arduino = Arduino(port)
        deadline_s, asked_s = time.monotonic() + BOOT_S, -math.inf
        while True:
            now_s = time.monotonic()
            problem = arduino.poll(now_s).problem
            if arduino.report and now_s - asked_s > EEPROM_WRITE_S:
                if arduino.joystick and store in (None, arduino.joystick):
                    return arduino.report, arduino.joystick
                arduino.ask_joystick(now_s, store)
                asked_s = now_s
            if port.problem or now_s > deadline_s:
                raise UserError(problem or "The Arduino did not take its settings. Check its USB cable, and repeat.")
            time.sleep(0.01)
