"""What the solver fits to. A weight is one over a standard deviation; zero means absent."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vihand.solver.state import POSE_SIZE, SENSOR_COUNT, Pose

_IMAGE_DOUBT = 3.0  # Real images are harder, and the same one also gave the landmarks.
_ANGLE_SIGMA_FLOOR_RAD = np.radians(5)
_NO_BELIEF = np.eye(POSE_SIZE) * 1e-2


class Views(NamedTuple):
    """What V cameras saw of the hand."""

    T_camera_world: np.ndarray  # (V, 4, 4)
    points: np.ndarray  # (V, 21, 2): landmarks on the plane z = 1
    point_weights: np.ndarray  # (V, 21)
    depths_m: np.ndarray  # (V, 21): each joint's z
    depth_weights: np.ndarray  # (V, 21)
    slopes: np.ndarray  # (V, 21): z of the unit vector along the bone that ends at each joint
    slope_weights: np.ndarray  # (V, 21)


class Readings(NamedTuple):
    """The glove, in the order of `state.SENSOR_SITES`."""

    R_glove_sensor: np.ndarray  # (6, 3, 3)
    weights: np.ndarray  # (6, 3): about each of the joint's own axes


class Prior(NamedTuple):
    """A Gaussian belief about the pose."""

    pose: Pose
    information: np.ndarray  # (32, 32), over position, rotation and angles


NO_VIEWS = Views(*(np.zeros((0, *shape)) for shape in ((4, 4), (21, 2), *[(21,)] * 5)))
NO_READINGS = Readings(np.tile(np.eye(3), (SENSOR_COUNT, 1, 1)), np.zeros((SENSOR_COUNT, 3)))


def stack_views(views: list[Views]) -> Views:
    return views[0] if len(views) == 1 else Views(*map(np.concatenate, zip(NO_VIEWS, *views)))


def angle_prior(pose: Pose, information: np.ndarray) -> Prior:
    """Believe `pose`'s angles. Its wrist holds only where nothing else has a say."""
    full = _NO_BELIEF.copy()
    full[-len(information) :, -len(information) :] = information
    return Prior(pose, full)


def angle_information(
    error_covariance_rad2: Sequence[Sequence[float]], doubt: float = _IMAGE_DOUBT
) -> np.ndarray:
    """How far to believe a network's angles, given its errors on simulated hands."""
    covariance = doubt**2 * np.array(error_covariance_rad2)
    return np.linalg.inv(covariance + _ANGLE_SIGMA_FLOOR_RAD**2 * np.eye(len(covariance)))
