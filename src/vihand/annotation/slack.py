"""Lets joints leave the rigid skeleton where cameras without depth agree that they do.

A palm is not rigid, and landmarks on the skin slide over the bones. Depth holds the mesh instead.
"""

from collections.abc import Sequence

import numpy as np

from vihand.annotation.body import Body
from vihand.annotation.moment import Moment
from vihand.solver.state import POSE_SIZE

_SMOOTHING_S = 0.06  # A standard deviation
_UNFITTED = 1 - POSE_SIZE / (21 * 3)  # The share of the joints' moves that no pose can make


def slack_m(body: Body, moments: Sequence[Moment]) -> np.ndarray:
    """(N, 21, 3) to add to the skeleton's joints.

    How much each joint gives is measured, not set: it is the part of its misfit that one point
    would explain in all views, less what their quarrels with each other would explain by chance.
    """
    slack = np.zeros((len(moments), 21, 3))
    rows = [row for row, moment in enumerate(moments) if _by_colour_alone(moment)]
    if not rows:
        return slack
    terms = zip(*(_point_terms(body, moments[row]) for row in rows))
    hessians, pulls, costs, freedoms = map(np.array, terms)
    explained = (pulls * _solved(hessians + np.eye(3), pulls)).sum(axis=-1)
    noise = np.maximum((costs - explained).sum(axis=0), 1e-9) / freedoms.sum()
    excess = np.maximum(explained.mean(axis=0) / noise - 3 * _UNFITTED, 1e-9)
    stiffness = _UNFITTED * np.trace(hessians.mean(axis=0), axis1=1, axis2=2) / excess

    times_s = np.array([moments[row].stamp_ns - moments[0].stamp_ns for row in rows]) / 1e9
    shares = np.exp(-(((times_s[:, None] - times_s) / _SMOOTHING_S) ** 2) / 2)
    shares *= (shares.sum(axis=1) / (shares**2).sum(axis=1))[:, None]  # As so many whole frames
    hessians, pulls = np.tensordot(shares, hessians, 1), np.tensordot(shares, pulls, 1)
    slack[rows] = _solved(hessians + stiffness[:, None, None] * np.eye(3), pulls)
    return slack


def _by_colour_alone(moment: Moment) -> bool:
    seeing = sum(len(view.landmarks.points) for view in moment.views)
    return seeing > 1 and all(view.depth is None for view in moment.views)


def _point_terms(body: Body, moment: Moment) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """For each joint as a free point: JᵀJ, -Jᵀr and rᵀr, and the equations that it has to spare."""
    slopes, misses = [], []
    for view in moment.views:
        joints_m = body.posture(moment.pose_seen_by(view)).joints_m
        for T, points, weights in zip(*view.landmarks[:3]):
            ahead_m = joints_m @ T[:3, :3].T + T[:3, 3]
            seen = ahead_m[:, :2] / ahead_m[:, 2:]
            rays = T[:2, :3] - seen[..., None] * T[2, :3]
            slopes.append(rays * (weights / ahead_m[:, 2])[:, None, None])
            misses.append((points - seen) * weights[:, None])
    J, r = np.hstack(slopes), np.hstack(misses)
    return J.swapaxes(1, 2) @ J, np.einsum("jei,je->ji", J, r), (r**2).sum(axis=1), r.shape[1] - 3


def _solved(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.linalg.solve(matrices, vectors[..., None])[..., 0]
