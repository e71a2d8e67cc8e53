"""SemiHand's greedy pose registration, which gives a 2.5D pose a real hand's proportions."""

import numpy as np

from vihand.geometry.transforms import unit
from vihand.hand.model import load_hand_model
from vihand.hand.skeleton import PARENTS


def registered(points: np.ndarray) -> np.ndarray:
    """Poses (..., 21, 3) with the open hand's bones, each at its own size and about its own mean.

    A bone aims from its corrected parent at its predicted child, so errors do not pile up.
    """
    template = _bone_lengths(load_hand_model().rest_joints_m)
    lengths = template * (_bone_lengths(points).sum(-1, keepdims=True) / template.sum())
    result = points.copy()
    for joint, parent in enumerate(PARENTS[1:], 1):
        aim = unit(points[..., joint, :] - result[..., parent, :])
        result[..., joint, :] = result[..., parent, :] + lengths[..., joint - 1, None] * aim
    return result + (points - result).mean(axis=-2, keepdims=True)


def implausibility(points: np.ndarray) -> float:
    """How far registration moves the mean joint."""
    return float(np.linalg.norm(registered(points) - points, axis=-1).mean())


def _bone_lengths(points: np.ndarray) -> np.ndarray:
    return np.linalg.norm(points[..., 1:, :] - points[..., PARENTS[1:], :], axis=-1)
