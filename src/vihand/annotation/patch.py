"""The depth round a hand, as a camera that is turned to look at it would measure it."""

from typing import NamedTuple

import cv2
import numpy as np

from vihand.geometry.transforms import apply, inverse, transform, unit
from vihand.samples import Frame

PATCH_PX, PATCH_M = 96, 0.32
CENTRE_PX = (PATCH_PX - 1) / 2
REACH_M = PATCH_M / 2  # No part of a hand is further from the mean of its joints.
NEAREST_M = 0.12

_COLUMNS, _ROWS = np.meshgrid(*[np.arange(PATCH_PX, dtype=np.float32) - CENTRE_PX] * 2)


class Patch(NamedTuple):
    T_patch_world: np.ndarray
    distance_m: float  # To the middle of the hand, where the patch is PATCH_M wide
    depth_m: np.ndarray  # (96, 96) float32, and 0 where unknown

    @property
    def K(self) -> np.ndarray:
        return patch_intrinsics(self.distance_m)

    def points_m(self, stride: int) -> np.ndarray:
        """Every `stride`th point within reach of the hand's middle, in the world."""
        z = self.depth_m[::stride, ::stride]
        scale = z / self.K[0, 0]
        x, y = _COLUMNS[::stride, ::stride] * scale, _ROWS[::stride, ::stride] * scale
        near = (z > 0) & (x * x + y * y + (z - self.distance_m) ** 2 < REACH_M**2)
        return apply(inverse(self.T_patch_world), np.column_stack([x[near], y[near], z[near]]))

    def outside_px(self) -> np.ndarray:
        """How far each pixel lies outside the silhouette. Holes and things in front may be hand."""
        return inset_px(self.depth_m > self.distance_m + REACH_M)

    def relief(self) -> np.ndarray:
        """As an 8-bit picture, in which nearer is brighter and the far or unknown is 0."""
        height = (self.distance_m + REACH_M - self.depth_m) * (255 / PATCH_M)
        return (height.clip(0, 255) * (self.depth_m > 0)).astype(np.uint8)


def inset_px(background: np.ndarray) -> np.ndarray:
    """How deep each pixel lies in the background, specks aside."""
    solid = cv2.medianBlur(background.view(np.uint8), 3)
    return np.minimum(cv2.distanceTransform(solid, cv2.DIST_L2, 3), PATCH_PX)


def patch_intrinsics(distance_m: float) -> np.ndarray:
    focal_px = PATCH_PX * distance_m / PATCH_M
    return np.array([[focal_px, 0, CENTRE_PX], [0, focal_px, CENTRE_PX], [0, 0, 1]])


def cut_patch(frame: Frame, T_world_camera: np.ndarray, middle_m: np.ndarray) -> Patch | None:
    """Round a point in the world. None without depth, or for a point behind the camera."""
    T_camera_world = inverse(T_world_camera)
    ahead_m = apply(T_camera_world, middle_m)
    if frame.depth is None or ahead_m[2] < NEAREST_M:
        return None
    distance_m = float(np.linalg.norm(ahead_m))
    z = ahead_m / distance_m
    x = unit(np.array([z[2], 0, -z[0]]))
    R, K = np.array([x, np.cross(z, x), z]), patch_intrinsics(distance_m)
    maps = cv2.initUndistortRectifyMap(
        frame.K, frame.distortion, R, K, (PATCH_PX, PATCH_PX), cv2.CV_32FC1
    )
    depth = cv2.remap(frame.depth, *maps, cv2.INTER_NEAREST).astype(np.float32)
    depth[~np.isfinite(depth)] = 0
    # The camera measures along its own axis, and the patch along another.
    depth *= frame.metres_per_depth_unit / (
        (R[0, 2] * _COLUMNS + R[1, 2] * _ROWS) / K[0, 0] + R[2, 2]
    )
    return Patch(transform(R, np.zeros(3)) @ T_camera_world, distance_m, depth)
