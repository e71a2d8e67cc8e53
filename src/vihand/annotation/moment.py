"""All that was sensed of the hand in one row of a session, and how well a pose explains it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from vihand.annotation.body import BONE_COUNT, BUILD_COUNT, Body
from vihand.solver.equations import Equations
from vihand.solver.evidence import NO_READINGS, Prior, Readings, Views
from vihand.solver.fit import LARGEST_TURN_RAD, TOLERANCE_SIGMAS
from vihand.solver.state import POSE_SIZE, ROTATION, Pose, moved_pose
from vihand.solver.surface import FAR_M, DepthView, add_depth_points, add_silhouette
from vihand.solver.terms import add_landmarks, add_prior, add_slopes

# Neighbouring points share their errors, so each counts for less than its own noise would allow.
_POINT_WEIGHT, _SILHOUETTE_WEIGHT = 1 / 0.004, 1 / 0.008
_POINT_TOLERANCE, _SILHOUETTE_TOLERANCE = 1.0, 0.6
# The networks draw everyone's fingers towards the mean hand's, so where there is depth it measures
# them. Only the networks can tell where the wrist and the thumb's base lie under the skin.
_BUILD_LANDMARK_SHARES = np.array([1, 1, *[0.3] * 19])
_HALF_COST_M, _HALF_COST_SIGMAS = 0.004, 2.5
_FEWEST_POINTS = 15
_SAME_STAMP_S = 0.0005


class ViewEvidence(NamedTuple):
    camera: str
    lag_s: float  # From the row's stamp to this view's own
    landmarks: Views  # From the colour network, the depth network, both or neither
    depth: DepthView | None
    outline: DepthView | None = None  # From colour, with no points, for a view without depth


@dataclass
class Moment:
    stamp_ns: int
    views: list[ViewEvidence]
    prior: Prior
    pose: Pose  # The best so far
    first_energy: float = 0.0  # Of its fit in the first stage
    readings: Readings = NO_READINGS
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(POSE_SIZE))

    def pose_seen_by(self, view: ViewEvidence) -> Pose:
        same = abs(view.lag_s) < _SAME_STAMP_S
        return self.pose if same else moved_pose(self.pose, view.lag_s * self.velocity)


class Misfit(NamedTuple):
    """Of one view. A cost runs from 0 for a perfect match to 1 for none."""

    landmark_sigmas: np.ndarray
    point_gaps_m: np.ndarray
    outside_m: np.ndarray

    @property
    def landmark_cost(self) -> float:
        return _cost(self.landmark_sigmas, _HALF_COST_SIGMAS, otherwise=1.0)

    @property
    def point_cost(self) -> float:
        """Of the points near enough to be the hand's."""
        gaps_m = self.point_gaps_m[self.point_gaps_m < FAR_M]
        return _cost(gaps_m, _HALF_COST_M) if len(gaps_m) >= _FEWEST_POINTS else 1.0

    @property
    def supports(self) -> bool:
        return min(self.landmark_cost, self.point_cost) < 0.5


def energy(misfits: Sequence[Misfit]) -> float:
    """The mean cost of the landmarks, plus that of the depth points and of the silhouettes."""
    sigmas, gaps_m, outside_m = map(np.concatenate, zip(*misfits))
    return (
        _cost(sigmas, _HALF_COST_SIGMAS)
        + _cost(gaps_m[gaps_m < FAR_M], _HALF_COST_M)
        + 2 * _cost(outside_m, _HALF_COST_M)
    )


def linearise(
    body: Body, moment: Moment, leniency: float, adjustable: bool = False
) -> tuple[Equations, list[Misfit]]:
    """The cameras' terms, over the pose and, if `adjustable`, over the body's build too.

    A `leniency` over 1 lets evidence pull from further away, for the first steps of a fit.
    """
    equations = blank(POSE_SIZE + adjustable * BUILD_COUNT)
    skeletal = blank(POSE_SIZE + BONE_COUNT) if adjustable else equations
    misfits, pose, surface = [], None, None
    for view in moment.views:
        if (seen := moment.pose_seen_by(view)) is not pose:
            pose, posture, surface = seen, body.posture(seen), None
            jacobians = body.jacobians(posture, adjustable)
        landmarks = view.landmarks
        if adjustable and view.depth is not None:
            landmarks = landmarks._replace(
                point_weights=_BUILD_LANDMARK_SHARES * landmarks.point_weights,
                depth_weights=_BUILD_LANDMARK_SHARES * landmarks.depth_weights,
            )
        marks = skeletal, posture, jacobians[0], landmarks, TOLERANCE_SIGMAS * leniency
        sigmas = add_landmarks(*marks)[view.landmarks.point_weights > 0]
        add_slopes(*marks)
        gaps_m = outside_m = np.zeros(0)
        # With no points to hold it out, the flesh would shrink away from an outline.
        if outline := view.depth or (None if adjustable else view.outline):
            surface = surface or body.surface(posture, jacobians, adjustable)
            mesh = equations, surface, outline
            gaps_m = add_depth_points(*mesh, _POINT_WEIGHT, _POINT_TOLERANCE * leniency)
            outside_m = add_silhouette(*mesh, _SILHOUETTE_WEIGHT, _SILHOUETTE_TOLERANCE * leniency)
        misfits.append(Misfit(sigmas, gaps_m[gaps_m >= 0], outside_m))
    add_prior(skeletal, moment.pose, moment.prior)
    return added(equations, skeletal) if adjustable else equations, misfits


def refine(body: Body, moment: Moment, leniencies: Sequence[float]) -> list[Misfit]:
    """Move this moment's pose alone, by a step for each leniency. Gives the last step's misfits."""
    for leniency in leniencies:
        equations, misfits = linearise(body, moment, leniency)
        moment.pose = stepped(moment.pose, -np.linalg.solve(*equations))
    return misfits


def stepped(pose: Pose, step: np.ndarray) -> Pose:
    largest_rad = max(np.abs(step[ROTATION:]).max(), LARGEST_TURN_RAD)
    return moved_pose(pose, step * (LARGEST_TURN_RAD / largest_rad))


def blank(size: int) -> Equations:
    return Equations(np.zeros((size, size)), np.zeros(size))


def added(total: Equations, part: Equations) -> Equations:
    """Add equations over the first of `total`'s unknowns to it, in place."""
    size = len(part.gradient)
    total.hessian[:size, :size] += part.hessian
    total.gradient[:size] += part.gradient
    return total


def _cost(errors: np.ndarray, half: float, otherwise: float = 0.0) -> float:
    return float((errors**2 / (errors**2 + half**2)).mean()) if len(errors) else otherwise
