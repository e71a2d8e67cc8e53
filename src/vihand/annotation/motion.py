"""The second stage: one smooth motion through all views and the glove, or a person's build."""

from collections.abc import Sequence

import numpy as np

from vihand.annotation.body import BONE_COUNT, BUILD_COUNT, Body
from vihand.annotation.moment import Moment, added, blank, linearise, stepped
from vihand.solver.equations import Equations
from vihand.solver.fit import TOLERANCE_SIGMAS
from vihand.solver.jacobians import joint_jacobians
from vihand.solver.shape import SCALE
from vihand.solver.smoothness import motion_step, velocities
from vihand.solver.state import POSE_SIZE, SHAPE_COUNT, SIZE, moved_calibration
from vihand.solver.terms import add_sensors
from vihand.tracking.calibrator import Calibrator

_MOTION_LENIENCIES = (2, 1, 1)
_BUILD_LENIENCIES = (3, 2, 1.5, 1, 1, 1, 1)
_INDEPENDENT_MOMENTS = 4  # A network repeats its errors, so more frames than this add nothing.
_PINNED = 1e10


def fit_motion(body: Body, moments: Sequence[Moment], glove: Calibrator | None = None) -> None:
    """Moves each moment's pose. The `glove`'s calibration is refined along with them."""
    times_s = _times_s(moments)
    travelled = np.zeros(0 if glove is None else SIZE - POSE_SIZE)
    information = np.zeros((0, 0))
    if glove is not None:
        information = glove.information(0.0, _share(moments), metric=True)
        information[:SHAPE_COUNT, :SHAPE_COUNT] = _PINNED * np.eye(SHAPE_COUNT)
    for leniency in _MOTION_LENIENCIES:
        _set_velocities(moments, times_s)
        frames = [linearise(body, moment, leniency)[0] for moment in moments]
        if glove is not None:
            frames = [
                added(_glove_terms(body, moment, glove, leniency), frame)
                for moment, frame in zip(moments, frames)
            ]
        step = _advance(moments, times_s, frames, Equations(information, information @ travelled))
        travelled += step
        if glove is not None:
            padded = np.r_[np.zeros(POSE_SIZE), step]
            glove.calibration = moved_calibration(glove.calibration, padded)
    _set_velocities(moments, times_s)


def fit_build(body: Body, moments: Sequence[Moment], flesh_only: bool = False) -> Body:
    """The body that suits these moments best. Their poses move with it."""
    weights, travelled = np.full(BUILD_COUNT, 1 / _share(moments)), np.zeros(BUILD_COUNT)
    metric = any(len(x.views) > 1 or any(view.depth for view in x.views) for x in moments)
    if not metric:  # One camera cannot tell large from near.
        weights[SCALE] = weights[SHAPE_COUNT:BONE_COUNT] = _PINNED
    if flesh_only:
        weights[:BONE_COUNT] = _PINNED
    times_s = _times_s(moments)
    for leniency in _BUILD_LENIENCIES:
        _set_velocities(moments, times_s)
        frames = [linearise(body, moment, leniency, adjustable=True)[0] for moment in moments]
        step = _advance(moments, times_s, frames, Equations(np.diag(weights), weights * travelled))
        body, travelled = body.moved(step), travelled + step
    return body


def _advance(
    moments: Sequence[Moment], times_s: np.ndarray, frames: list[Equations], prior: Equations
) -> np.ndarray:
    steps, shared_step = motion_step(frames, prior, [x.pose for x in moments], times_s)
    for moment, step in zip(moments, steps):
        moment.pose = stepped(moment.pose, step)
    return shared_step


def _glove_terms(body: Body, moment: Moment, glove: Calibrator, leniency: float) -> Equations:
    equations, posture = blank(SIZE), body.posture(moment.pose)
    turns = joint_jacobians(body.hand, posture)[1]
    tolerance = TOLERANCE_SIGMAS * leniency
    add_sensors(equations, posture, turns, glove.calibration, moment.readings, tolerance)
    return equations


def _set_velocities(moments: Sequence[Moment], times_s: np.ndarray) -> None:
    for moment, velocity in zip(moments, velocities([x.pose for x in moments], times_s)):
        moment.velocity = velocity


def _times_s(moments: Sequence[Moment]) -> np.ndarray:
    return np.array([(moment.stamp_ns - moments[0].stamp_ns) / 1e9 for moment in moments])


def _share(moments: Sequence[Moment]) -> float:
    """How much each moment counts against a prior."""
    return min(1.0, _INDEPENDENT_MOMENTS / len(moments))
