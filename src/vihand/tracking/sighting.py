"""Turns what VIFNet saw in a crop into metric evidence for the solver."""

from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from vihand.geometry.camera import unproject
from vihand.geometry.rotations import multiply, rotate
from vihand.hand.kinematics import Linkage, forward
from vihand.hand.skeleton import ANGLE_COUNT, ANGLE_JOINTS, KNUCKLES, PARENTS
from vihand.samples import Frame
from vihand.solver.evidence import Views
from vihand.solver.state import Pose
from vihand.tracking.steady import last_gain, steady, steady_state
from vihand.vifnet.runtime import Estimate

# Standard deviations. The floor, in half-widths of the crop, covers what no network can know:
# where exactly a joint lies under the skin.
_POINT_SIGMA_FLOOR = 0.025
_SLOPE_SIGMA, _SLOPE_SIGMA_PER_POINT_SIGMA = 0.28, 3.0
_DEPTH_SIGMA_M = 0.005
_GATE_NOISES = 4.7  # A network's noise has long tails. A wider gate would lag by a frame.

# How far each joint lies under the surface that a depth camera sees.
_FLESH_M = np.array([0.02, 0.016, 0.012, 0.010, 0.005, *[0.012, 0.010, 0.008, 0.005] * 4])
_GLOVE_M = 0.003
_DEPTH_RATIO_LIMITS = (0.6, 1.6)  # Outside them, depth shows something other than the hand.


class Sighting(NamedTuple):
    stamp_ns: int
    view: Views  # From a camera at the real one's place, turned to look at the hand
    pose: Pose  # VIFNet's own, in the world
    information: np.ndarray  # Of that pose's angles
    doubt: float  # The mean landmark's expected miss, in half-widths of the crop


class Observer:
    """Keeps one camera's evidence steady from frame to frame."""

    def __init__(self, T_world_camera: np.ndarray) -> None:
        self.T_world_camera = T_world_camera
        self._digits, self._depths = steady_state(5, 10), steady_state(1, 21)
        self._slopes_and_angles = np.zeros(21 + ANGLE_COUNT)

    def sighting(
        self, frame: Frame, estimate: Estimate, linkage: Linkage, information: np.ndarray
    ) -> Sighting:
        region = estimate.region
        points_px = _steadied(
            self._digits,
            self._slopes_and_angles,
            estimate.points_px,
            estimate.landmarks,
            estimate.angles_rad,
            region.to_image(),
        )
        slopes, angles_rad = self._slopes_and_angles[:21], self._slopes_and_angles[21:]
        rays, points_px = unproject(points_px, frame.K, frame.distortion), points_px[:21]
        depths_m = _NO_DEPTHS
        if frame.depth is not None:
            surface_m = (
                _surface(frame.depth, points_px, region.size_px) * frame.metres_per_depth_unit
            )
            surface_m = steady(self._depths, surface_m[None], 0.01)[0]
            depths_m = np.where(surface_m > 0, surface_m + _FLESH_M + _GLOVE_M * estimate.gloved, 0)
        view, pose = _metric(
            self.T_world_camera,
            rays,
            estimate.sigmas,
            slopes,
            depths_m,
            linkage,
            estimate.R_crop_wrist,
            angles_rad,
        )
        return Sighting(frame.stamp_ns, view, pose, information, estimate.doubt)


_CHAINS = np.array([[0, *range(knuckle, knuckle + 4)] for knuckle in KNUCKLES]).ravel()
_DIGIT_OF_VALUE = np.maximum(np.r_[0:21, ANGLE_JOINTS] - 1, 0) // 4
_NO_DEPTHS = np.zeros(21)


@njit(cache=True)
def _steadied(
    digits: np.ndarray,
    slopes_and_angles: np.ndarray,
    seen_px: np.ndarray,
    landmarks: np.ndarray,
    angles_rad: np.ndarray,
    to_image: np.ndarray,
) -> np.ndarray:
    """The landmarks, then the region's centre and the middle of its right edge, as marks.

    A digit's five landmarks show whether it moves far more surely than any one value, so its
    slopes and angles are filtered at their pace.
    """
    largest_noise_px = 0.03 * np.hypot(to_image[0, 0], to_image[1, 0])
    chains_px = seen_px[_CHAINS].reshape(5, 10)
    digits_px = steady(digits, chains_px, largest_noise_px, _GATE_NOISES).reshape(25, 2)
    points_px = np.zeros((23, 2))
    for i in range(2):
        for k, joint in enumerate(_CHAINS):
            points_px[joint, i] += digits_px[k, i] / (1 if joint else 5)
        points_px[21, i], points_px[22, i] = to_image[i, 2], to_image[i, 0] + to_image[i, 2]
    slopes = _slopes(landmarks, 0.05)
    for k, digit in enumerate(_DIGIT_OF_VALUE):
        value = slopes[k] if k < 21 else angles_rad[k - 21]
        slopes_and_angles[k] += last_gain(digits, digit) * (value - slopes_and_angles[k])
    return points_px


@njit(cache=True)
def _slopes(landmarks: np.ndarray, shortest: float) -> np.ndarray:
    slopes = np.zeros(21)
    for joint in range(1, 21):
        bone = landmarks[joint] - landmarks[PARENTS[joint]]
        slopes[joint] = bone[2] / max(np.sqrt((bone * bone).sum()), shortest)
    return slopes


def _surface(depth: np.ndarray, points_px: np.ndarray, size_px: float) -> np.ndarray:
    """The median of nine depths round each landmark, or 0 where most are unknown."""
    # A fingertip lies on the outline, so read a little way back along its bone.
    inward_px = points_px.copy()
    inward_px[4::4] += 0.25 * (points_px[3::4] - points_px[4::4])
    around_px = inward_px[:, None] + 0.008 * size_px * (np.indices((3, 3)).reshape(2, 9).T - 1)
    patches = cv2.remap(depth, around_px.astype(np.float32), None, cv2.INTER_NEAREST)
    return np.sort(np.nan_to_num(patches.astype(float), posinf=0, neginf=0), axis=1)[:, 4]


@njit(cache=True)
def _metric(
    T_world_camera: np.ndarray,
    rays: np.ndarray,
    sigmas: np.ndarray,
    slopes: np.ndarray,
    depths_m: np.ndarray,
    linkage: Linkage,
    R_crop_wrist: np.ndarray,
    angles_rad: np.ndarray,
) -> tuple[Views, Pose]:
    """`rays` are the landmarks' and then those of the region's two marks, on the plane z = 1."""
    R_crop_camera = _looking_along(rays[21], rays[22])
    points, depths_m = np.empty((23, 2)), depths_m.copy()
    for i in range(23):
        ray = rotate(R_crop_camera, np.array((rays[i, 0], rays[i, 1], 1.0)))
        points[i, 0], points[i, 1] = ray[0] / ray[2], ray[1] / ray[2]
        if i < 21:
            depths_m[i] *= ray[2]
    half_width, points = points[22, 0], points[:21]

    joints_m = forward(linkage, R_crop_wrist, np.zeros(3), angles_rad).joints_m
    # The heatmaps and the parameter head err differently, so their mean beats both.
    slopes = (slopes + _slopes(joints_m, 1e-3)) / 2
    wrist_m, depth_weights = _place(joints_m, points, depths_m)
    R_world_crop = multiply(T_world_camera[:3, :3], R_crop_camera.T)
    T_crop_world, origin_m = np.eye(4), T_world_camera[:3, 3]
    for i in range(3):
        for j in range(3):
            T_crop_world[i, j] = R_world_crop[j, i]
            T_crop_world[i, 3] -= R_world_crop[j, i] * origin_m[j]
    view = Views(
        T_crop_world.reshape(1, 4, 4),
        points.reshape(1, 21, 2),
        (1 / (half_width * np.hypot(sigmas, _POINT_SIGMA_FLOOR))).reshape(1, 21),
        depths_m.reshape(1, 21),
        depth_weights.reshape(1, 21),
        slopes.reshape(1, 21),
        (1 / (_SLOPE_SIGMA + _SLOPE_SIGMA_PER_POINT_SIGMA * sigmas)).reshape(1, 21),
    )
    wrist_m = rotate(R_world_crop, wrist_m) + origin_m
    return view, Pose(wrist_m, multiply(R_world_crop, R_crop_wrist), angles_rad.copy())


@njit(cache=True)
def _looking_along(centre: np.ndarray, right: np.ndarray) -> np.ndarray:
    z = np.array((centre[0], centre[1], 1.0))
    y = np.cross(z, np.array((right[0], right[1], 1.0)))
    y, z = y / np.sqrt((y * y).sum()), z / np.sqrt((z * z).sum())
    return np.vstack((np.cross(y, z), y, z))


@njit(cache=True)
def _place(
    joints_m: np.ndarray, points: np.ndarray, depths_m: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The wrist's position, by depth or else by apparent size, and the depths' weights."""
    centre_m, centre = joints_m.sum(axis=0) / 21, points.sum(axis=0) / 21
    size_m2 = ((joints_m[:, :2] - centre_m[:2]) ** 2).sum()
    distance_m = np.sqrt(size_m2 / max(((points - centre) ** 2).sum(), 1e-12))
    measured_m = depths_m - joints_m[:, 2] + centre_m[2]
    ratios = measured_m / distance_m
    usable = (depths_m > 0) & (ratios > _DEPTH_RATIO_LIMITS[0]) & (ratios < _DEPTH_RATIO_LIMITS[1])
    if usable.sum() >= 7:
        distance_m = np.median(measured_m[usable])
    else:
        usable[:] = False
    return np.array((centre[0], centre[1], 1.0)) * distance_m - centre_m, usable / _DEPTH_SIGMA_M
