"""The turned square round a hand that VIFNet looks at."""

import math
from typing import NamedTuple

import cv2
import numpy as np

_STEADY_JOINTS = [0, 1, 2, 3, 5, 6, 9, 10, 13, 14, 17, 18]  # Fingertips move too fast to frame by.
MARGIN = 1.85
_FORWARD_SHIFT = 0.1
_ALIASING_SCALE = 1.8


class Region(NamedTuple):
    """In pixels, with the fingers up. `angle_rad` turns the region's axes into the image's."""

    x_px: float
    y_px: float
    size_px: float
    angle_rad: float

    def to_image(self, mirrored: bool = False) -> np.ndarray:
        """The affine map (2, 3) from crop coordinates, -1 to 1 on both axes, to the image."""
        c = math.cos(self.angle_rad) * self.size_px / 2
        s = math.sin(self.angle_rad) * self.size_px / 2
        flip = -1 if mirrored else 1
        return np.array([[flip * c, -s, self.x_px], [flip * s, c, self.y_px]])

    def to_crop(self, points_px: np.ndarray, mirrored: bool = False) -> np.ndarray:
        return cv2.transform(points_px[None], cv2.invertAffineTransform(self.to_image(mirrored)))[0]

    def difference(self, other: "Region") -> float:
        """Roughly how far the hand's points lie apart in the two crops, in crop widths."""
        shift = math.hypot(self.x_px - other.x_px, self.y_px - other.y_px) / self.size_px
        turn = math.remainder(self.angle_rad - other.angle_rad, math.tau)
        return shift + 0.3 * math.hypot(turn, math.log(self.size_px / other.size_px))


def upright_angle_rad(dx: float, dy: float) -> float:
    """The region's angle for a hand that points along (dx, dy) in the image."""
    return math.atan2(dx, -dy)


def region_around(points_px: np.ndarray) -> Region:
    """Close to how the published backbone was shown hands, so that its weights carry over."""
    points = list(map(complex, *points_px.T.tolist()))  # On so few, numpy is slower than this.
    pointing = (points[5] + points[13]) / 4 + points[9] / 2 - points[0]
    angle_rad = upright_angle_rad(pointing.real, pointing.imag)
    c, s = math.cos(angle_rad), math.sin(angle_rad)
    upright = [points[joint] * complex(c, -s) for joint in _STEADY_JOINTS]
    xs, ys = [point.real for point in upright], [point.imag for point in upright]
    width, height = max(xs) - min(xs), max(ys) - min(ys)
    x, y = min(xs) + width / 2, min(ys) + height * (0.5 - _FORWARD_SHIFT)
    return Region(c * x - s * y, s * x + c * y, MARGIN * max(width, height, 1e-6), angle_rad)


def pixels_to_image(to_image: np.ndarray, size_px: int) -> np.ndarray:
    """The same affine map, from the pixels of a crop `size_px` wide."""
    step = 2 / size_px
    return to_image @ np.array([[step, 0, step / 2 - 1], [0, step, step / 2 - 1], [0, 0, 1]])


def cut(image: np.ndarray, region: Region, size_px: int, mirrored: bool = False) -> np.ndarray:
    if region.size_px > _ALIASING_SCALE * size_px:
        # Averaging four samples halves the sensor noise that would shake the landmarks.
        doubled = _warp(image, region, 2 * size_px, mirrored)
        return cv2.resize(doubled, (size_px, size_px), interpolation=cv2.INTER_AREA)
    return _warp(image, region, size_px, mirrored)


def _warp(image: np.ndarray, region: Region, size_px: int, mirrored: bool) -> np.ndarray:
    return cv2.warpAffine(
        image,
        pixels_to_image(region.to_image(mirrored), size_px),
        (size_px, size_px),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
