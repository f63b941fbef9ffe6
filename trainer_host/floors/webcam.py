"""What cheap cameras do to a scene: framing, exposure, colour casts, haze, blur, noise and compression."""

import math

import cv2
import numpy as np

from trainer_host.floors.dice import Array, Dice

WIDTH, HEIGHT = SIZE = (160, 120)  # the detector's first step halves the frame, so no more is needed


class Webcam:
    def __init__(self, dice: Dice) -> None:
        self._dice = dice
        self._noise = dice.numpy.standard_normal((3 * HEIGHT, 3 * WIDTH, 3), np.float32)
        self._noise = 0.7 * (self._noise + self._noise[..., :1])
        x, y = np.meshgrid(np.linspace(-1, 1, 16), np.linspace(-0.75, 0.75, 12))
        self._off_axis = (x * x + y * y).astype(np.float32)[..., None]

    def photograph(self, light: Array, blocked: Array) -> tuple[Array, Array]:
        """A random part of the scene as an 8-bit picture, and the same part of its mask."""
        dice = self._dice
        height, width = blocked.shape
        zoom = dice.scale(1.05, 2.2) if dice.chance(0.4) else 1.02
        step, roll = width / WIDTH / zoom, dice.gauss(0, 0.06 * min(zoom - 1, 0.6) + 0.01)
        turn = step * np.array([[math.cos(roll), -math.sin(roll)], [math.sin(roll), math.cos(roll)]])
        slack = (1 - 1 / zoom) / 2
        centre = np.array(
            [width * (0.5 + dice.uniform(-slack, slack)), height * (0.5 - slack * dice.uniform(-0.7, 0.9))]
        )
        place = np.column_stack([turn, centre - turn @ (WIDTH / 2, HEIGHT / 2)])
        light, blocked = (
            cv2.warpAffine(
                plane, place, SIZE, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_REPLICATE
            )
            for plane in (light, blocked)
        )
        return self.develop(light), blocked > 127

    def blank(self) -> Array:
        """A covered lens, or a wall too close to show anything."""
        dice = self._dice
        shade = np.exp(dice.scale(0.005, 0.5) * dice.field(SIZE, dice.randint(1, 3), dice.randint(1, 3)))
        return self.develop(shade[..., None] * dice.colour(0.1, 0.4).astype(np.float32), dice.scale(2, 260))

    def develop(self, light: Array, level: float | None = None) -> Array:
        dice = self._dice
        level = level or (dice.uniform(80, 190) if dice.chance(0.75) else dice.scale(10, 80))
        mean = sum(cv2.mean(light)) / 3
        cast = dice.scale(0.005, 0.1) * dice.numpy.standard_normal((3, 3, 3), np.float32)
        lens: Array = cv2.resize(cast, (16, 12), interpolation=cv2.INTER_CUBIC)
        lens -= self._off_axis * (dice.uniform(0, 0.3) + dice.numpy.normal(0, 0.025, 3)).astype(np.float32)
        haze = dice.choice([0, 0, dice.uniform(-0.25, 0.2), dice.uniform(0, 1)])
        light = cv2.add(light, (*(haze * mean * dice.like(np.ones(3), 0.25)).tolist(), 0))
        light = light * cv2.resize(np.exp(lens) * np.float32(level / mean / (1 + haze)), SIZE)

        light = cv2.GaussianBlur(light, (7, 7), dice.scale(0.3, 1.5))
        if dice.chance(0.3):  # turning, or a bump
            light = cv2.blur(light, dice.choice([(3, 1), (5, 1), (7, 1), (9, 1), (9, 3), (3, 3), (1, 3)]))
        elif dice.chance(0.2):
            sharpening = dice.uniform(0.3, 1.2)
            light = cv2.addWeighted(light, 1 + sharpening, cv2.blur(light, (3, 3)), -sharpening, 0)
        row, column = dice.randrange(2 * HEIGHT), dice.randrange(2 * WIDTH)
        noise = self._noise[row : row + HEIGHT, column : column + WIDTH]
        sigma = dice.scale(0.15, 4) * min(level / 60, 1) ** 0.5
        picture = cv2.addWeighted(light, 1, noise, sigma, 0, dtype=cv2.CV_8U)
        if dice.chance(0.3):
            _, jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, dice.randint(60, 95)])
            return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
        return picture
