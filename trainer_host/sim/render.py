"""The simulated webcam's picture of a world.

The floor is a texture warped in bands of rows, each from the mip level that suits its distance. Everything else
stands upright, so one fan of rays over the plan finds what each pixel meets.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from pi_app.records import CameraCalibration
from pi_app.vision.geometry import CameraGeometry
from pi_app.vision.sight import HEIGHT_PX, WIDTH_PX, Image
from trainer_host.sim.textures import FLOOR_PERIOD_M, FLOOR_TEXELS, Texture, floor_texture, mottle, tinted
from trainer_host.sim.world import OBSTACLE_HEIGHT_M, Box, Pose, World

NOISE_SIGMA = 2.0
RAYS = 768
MIP_LEVELS = 6
MIP_MARGIN = 320  # texels repeated around each level, which keeps most of a warp off OpenCV's slow border path
FACE_TEXELS = 64
FACE_PERIOD_M = 3.2
FACE_SHADES = (0.92, 0.74, 1.0, 0.82)  # by the way a face looks
WALL_PAINTS = ((214, 222, 226), (196, 214, 224), (218, 214, 206), (200, 214, 204))
FURNITURE = ((60, 88, 128), (206, 208, 208), (62, 60, 58), (132, 168, 198), (138, 98, 70), (150, 148, 144))
CLOTHES = (84, 62, 50)
PARTITION_M = 2.5  # an obstacle longer than this is painted like the walls


class _Band(NamedTuple):
    rows: slice
    texture: Image
    texels_per_m: float
    to_floor: NDArray[np.float64]  # from the band's pixels to metres ahead and to the left


class Renderer:
    def __init__(self, world: World, camera: CameraCalibration, seed: int) -> None:
        self._rng = rng = np.random.default_rng(seed)
        self._height_m = camera.height_m
        self._size = world.size
        geometry = CameraGeometry(camera)
        self._bands = _floor_bands(geometry, floor_texture(world.floor, rng))

        self._faces = _face_textures(rng, [WALL_PAINTS[rng.integers(len(WALL_PAINTS))], CLOTHES, *FURNITURE])
        self._boxes = np.array(world.obstacles, np.float32).reshape(-1, 4)
        longest_m = (self._boxes[:, 2:] - self._boxes[:, :2]).max(axis=1)
        self._materials = np.where(longest_m > PARTITION_M, 0, 2 + rng.integers(len(FURNITURE), size=len(longest_m)))

        right, down = np.meshgrid(
            (np.arange(WIDTH_PX) + 0.5 - WIDTH_PX / 2) / geometry.focal_px,
            (np.arange(HEIGHT_PX) + 0.5 - HEIGHT_PX / 2) / geometry.focal_px,
        )
        ahead = geometry.cos_pitch - down * geometry.sin_pitch
        bearing = np.arctan2(-right, ahead)
        self._bearings = np.linspace(-bearing.max(), bearing.max(), RAYS, dtype=np.float32)
        self._ray = np.rint((bearing / bearing.max() + 1) / 2 * (RAYS - 1)).astype(np.intp)
        self._slope = (-(geometry.sin_pitch + down * geometry.cos_pitch) / np.hypot(ahead, right)).astype(np.float32)
        self._geometry = geometry

        off_axis = (right**2 + down**2) / (right**2 + down**2).max()
        self._vignette = tinted(1 - 0.18 * off_axis, (255, 255, 255)).round().astype(np.uint8)
        noise = np.rint(NOISE_SIGMA * rng.standard_normal(5 * self._vignette.size, np.float32))
        self._noise = [np.maximum(sign * noise, 0).astype(np.uint8) for sign in (1, -1)]

    def draw(self, camera_pose: Pose, extra_boxes: Sequence[Box] = ()) -> Image:
        canvas = np.empty((HEIGHT_PX, WIDTH_PX, 4), np.uint8)  # OpenCV warps four channels twice as fast as three
        self._draw_floor(canvas, camera_pose)
        up_m, face_column = self._uprights(camera_pose, extra_boxes)
        face_row = np.clip(up_m * np.float32(FACE_TEXELS / FACE_PERIOD_M), 0, FACE_TEXELS - 2)
        paint = cv2.remap(self._faces, face_column, face_row, cv2.INTER_LINEAR)
        cv2.copyTo(paint, (up_m >= 0).view(np.uint8), canvas[: len(up_m)])
        image = np.asarray(cv2.cvtColor(canvas, cv2.COLOR_BGRA2BGR), np.uint8)
        cv2.GaussianBlur(image, (3, 3), 0.55, dst=image)
        cv2.multiply(image, self._vignette, dst=image, scale=1 / 255)
        start = self._rng.integers(4 * image.size)
        brighter, darker = (bank[start : start + image.size].reshape(image.shape) for bank in self._noise)
        cv2.add(image, brighter, dst=image)
        cv2.subtract(image, darker, dst=image)
        return image

    def blocked(self, camera_pose: Pose, extra_boxes: Sequence[Box] = ()) -> NDArray[np.bool_]:
        """Which pixels are not floor: the truth that a detector is measured against."""
        up_m, _ = self._uprights(camera_pose, extra_boxes)
        return np.pad(up_m >= 0, ((0, HEIGHT_PX - len(up_m)), (0, 0)))

    def _draw_floor(self, image: Image, pose: Pose) -> None:
        cos, sin = math.cos(pose.heading), math.sin(pose.heading)
        x, y = pose.x % FLOOR_PERIOD_M, pose.y % FLOOR_PERIOD_M
        for rows, texture, scale, to_floor in self._bands:
            place = [
                [cos * scale, -sin * scale, x * scale + MIP_MARGIN - 0.5],
                [sin * scale, cos * scale, y * scale + MIP_MARGIN - 0.5],
                [0, 0, 1],
            ]
            cv2.warpPerspective(
                texture,
                np.array(place) @ to_floor,
                (WIDTH_PX, rows.stop - rows.start),
                dst=image[rows],
                flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
                borderMode=cv2.BORDER_REFLECT,
            )

    def _uprights(self, pose: Pose, extra_boxes: Sequence[Box]) -> tuple[Texture, Texture]:
        """For the rows that can show one: how high up each pixel meets a face, and at which column of its texture."""
        distance_m, face_column, clears_above = self._cast(pose, extra_boxes)
        _, foot_rows = self._geometry.to_picture(distance_m[0] * np.cos(self._bearings), np.zeros(1))
        rows = int(np.clip(foot_rows.max() + 2, 1, HEIGHT_PX))
        ray, slope = self._ray[:rows], self._slope[:rows]
        hit = ray
        for steepest in clears_above:
            hit = hit + RAYS * (slope > steepest.take(ray, mode="wrap"))
        up_m = distance_m.take(hit, mode="wrap") * slope + np.float32(self._height_m)
        return up_m, face_column.take(hit, mode="wrap")

    def _cast(self, pose: Pose, extra_boxes: Sequence[Box]) -> tuple[Texture, Texture, Texture]:
        """What each ray crosses, near to far and ending at a wall: its distance, its column of the face textures, and
        for each obstacle the slope above which a pixel sees past it."""
        boxes = np.array([*extra_boxes, (0, 0, *self._size)], np.float32)
        boxes = np.concatenate([self._boxes, boxes]) - np.array([pose.x, pose.y] * 2, np.float32)
        materials = np.concatenate([self._materials, [1] * len(extra_boxes) + [0]])
        angles = self._bearings + np.float32(pose.heading)
        dx, dy = np.cos(angles) + np.float32(1e-12), np.sin(angles) + np.float32(1e-12)
        x0, x1, y0, y1 = boxes[:, :1] / dx, boxes[:, 2:3] / dx, boxes[:, 1:2] / dy, boxes[:, 3:] / dy
        enters_x, leaves_x = np.minimum(x0, x1), np.maximum(x0, x1)
        enters, leaves = np.maximum(enters_x, np.minimum(y0, y1)), np.minimum(leaves_x, np.maximum(y0, y1))
        wall_m = leaves[-1]  # the room is the last box, seen from inside
        enters[(enters > leaves) | (leaves <= 0) | (enters >= wall_m)] = np.inf
        enters[-1], enters_x[-1] = wall_m, leaves_x[-1]

        # From below their tops the nearest obstacle hides all others; from above, several show.
        looks_over = self._height_m > OBSTACLE_HEIGHT_M
        nearest = enters.argsort(axis=0)[:4] if looks_over else enters.argmin(axis=0)[None]
        rays = np.arange(RAYS)
        box = np.concatenate([nearest, np.full((1, RAYS), len(boxes) - 1)])
        box[np.isinf(enters[box, rays])] = len(boxes) - 1
        entry_m = enters[box, rays]
        distance_m = np.maximum(entry_m, np.float32(1e-3))
        top_edge_m = np.maximum(leaves[nearest, rays], np.float32(1e-3)) if looks_over else distance_m[:-1]
        clears_above = np.maximum.accumulate((OBSTACLE_HEIGHT_M - self._height_m) / top_edge_m)

        across_x = enters_x[box, rays] == entry_m
        along_m = np.where(across_x, pose.y + distance_m * dy, pose.x + distance_m * dx)
        face = 4 * materials[box] + np.where(across_x, dx > 0, 2 + (dy > 0))
        column = face * (FACE_TEXELS + 1) + along_m % FACE_PERIOD_M * (FACE_TEXELS / FACE_PERIOD_M)
        return distance_m, column.astype(np.float32), clears_above


def _floor_bands(geometry: CameraGeometry, texture: Texture) -> list[_Band]:
    focal, height, sin, cos = geometry.focal_px, geometry.height_m, geometry.sin_pitch, geometry.cos_pitch
    to_floor = np.array([[0, -height * sin, height * cos], [-height, 0, 0], [0, cos, sin]]) @ np.array(
        [[1 / focal, 0, (0.5 - WIDTH_PX / 2) / focal], [0, 1 / focal, (0.5 - HEIGHT_PX / 2) / focal], [0, 0, 1]]
    )
    dip = to_floor[2, 1] * np.arange(HEIGHT_PX) + to_floor[2, 2]
    depth_m = height / np.maximum(dip, 1e-6)
    pixel_m = depth_m / focal * np.sqrt(depth_m / height)  # between a pixel's width and its length on the floor
    levels = np.clip(np.rint(np.log2(pixel_m * FLOOR_TEXELS / FLOOR_PERIOD_M)), 0, MIP_LEVELS - 1)
    mip = _bgra(texture)
    bands = []
    for level in range(MIP_LEVELS):
        rows = np.flatnonzero((levels == level) & (dip > 0))
        if len(rows):
            padded = np.pad(mip, ((MIP_MARGIN,) * 2, (MIP_MARGIN,) * 2, (0, 0)), mode="wrap")
            from_band = to_floor @ np.array([[1, 0, 0], [0, 1, rows[0]], [0, 0, 1]])
            bands.append(_Band(slice(rows[0], rows[-1] + 1), padded, len(mip) / FLOOR_PERIOD_M, from_band))
        mip = np.asarray(cv2.resize(mip, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)
    return bands


def _face_textures(rng: np.random.Generator, colours: Sequence[tuple[int, int, int]]) -> Image:
    """Side by side, four faces of each colour, with the floor at row 0. Light comes from above."""
    from_above = np.interp(np.arange(FACE_TEXELS), [0, FACE_TEXELS / 3], [0.88, 1]).astype(np.float32)[:, None]
    faces = []
    for colour in colours:
        for shade in FACE_SHADES:
            light = 1 + 0.05 * mottle(rng, FACE_TEXELS, 4, 2) + 0.008 * mottle(rng, FACE_TEXELS, 32)
            faces.append(tinted(np.pad(shade * from_above * light, ((0, 0), (0, 1)), mode="wrap"), colour))
    return _bgra(np.hstack(faces))


def _bgra(texture: Texture) -> Image:
    return np.asarray(cv2.cvtColor(cv2.convertScaleAbs(texture), cv2.COLOR_BGR2BGRA), np.uint8)
