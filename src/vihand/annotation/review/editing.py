"""Moves a label's hand so that chosen joints come to lie on chosen pixels."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, Field

from vihand.annotation.body import Body
from vihand.annotation.moment import blank, stepped
from vihand.dataset import Label, Session
from vihand.errors import InputError, check_choice
from vihand.geometry.camera import unproject
from vihand.geometry.transforms import apply, inverse
from vihand.hand.skeleton import ANGLE_COUNT
from vihand.solver.evidence import Prior, Views, stack_views
from vihand.solver.jacobians import joint_jacobians
from vihand.solver.state import POSE_SIZE, Pose
from vihand.solver.terms import add_landmarks, add_prior

_PIN_SIGMA_RAD = 0.0002
# A finger gives way long before the palm does.
_STIFFNESS = np.diag(np.r_[[0.001] * 3, np.radians([0.7] * 3 + [25] * ANGLE_COUNT)] ** -2)
_STEPS, _DAMPING = 20, 0.5  # Whole steps would swing a finger to and fro, after a pin out of reach.


class Pin(BaseModel):
    camera: str
    joint: int = Field(ge=0, lt=21)
    x_px: float = Field(ge=-1e5, le=1e5)
    y_px: float = Field(ge=-1e5, le=1e5)


def pinned_label(session: Session, row: int, pins: Sequence[Pin]) -> Label:
    """The row's label, moved as little as the pins allow. The person's bones stay as they are."""
    labels = session.labels if session.labels.labelled[row] else session.model_labels
    if not labels.labelled[row]:
        raise InputError(f"Frame {row} has no hand to move. Reject it, or leave it.")
    joints_m, rotations = labels.joints[row], labels.rotations[row].astype(float)
    angles_rad = labels.angles_rad[row].astype(float)
    lags_m = {
        camera: _lag_m(session, camera, joints_m, points_px)
        for camera, points_px in zip(session.cameras, labels.joints_px[row])
    }
    if pins:
        body = Body(session.model, session.labelling.wearer)
        start = Pose(joints_m[0].copy(), rotations[0], angles_rad)
        slack_m = joints_m - body.posture(start).joints_m  # It stays, so a drag moves nothing else.
        views = stack_views([_view_of(session, pin, lags_m, slack_m) for pin in pins])
        pose = _nearest_pose(body, start, views)
        (joints_m, rotations, _), angles_rad = body.posture(pose), pose.angles_rad
        joints_m = joints_m + slack_m
    seen_m = {camera: joints_m + lag_m for camera, lag_m in lags_m.items()}
    energy, view_count = float(labels.energy[row]), int(labels.view_count[row])
    return Label(joints_m, rotations, angles_rad, energy, view_count, 1.0, seen_m)


def _nearest_pose(body: Body, start: Pose, pins: Views) -> Pose:
    """Unlike a network's landmark, a pin is never doubted, however far off it lies."""
    pose = start
    for _ in range(_STEPS):
        equations, posture = blank(POSE_SIZE), body.posture(pose)
        add_landmarks(equations, posture, joint_jacobians(body.hand, posture)[0], pins, np.inf)
        add_prior(equations, pose, Prior(start, _STIFFNESS))
        pose = stepped(pose, -_DAMPING * np.linalg.solve(*equations))
    return pose


def _lag_m(
    session: Session, camera: str, joints_m: np.ndarray, points_px: np.ndarray
) -> np.ndarray:
    """How the joints had moved by this view's own stamp, as far as it shows; NaN if unlabelled."""
    view = session.views[camera]
    if not np.isfinite(points_px).all():
        return np.full((21, 3), np.nan)
    rays = np.column_stack([unproject(points_px, view.K, view.distortion), np.ones(21)])
    depths_m = apply(view.T_camera_world, joints_m)[:, 2:]
    return apply(inverse(view.T_camera_world), rays * depths_m) - joints_m


def _view_of(
    session: Session, pin: Pin, lags_m: dict[str, np.ndarray], slack_m: np.ndarray
) -> Views:
    check_choice("camera", pin.camera, [x for x, lag in lags_m.items() if np.isfinite(lag).all()])
    view = session.views[pin.camera]
    T_camera_world = view.T_camera_world.copy()
    T_camera_world[:3, 3] = apply(T_camera_world, (lags_m[pin.camera] + slack_m)[pin.joint])
    points, weights, none = np.zeros((1, 21, 2)), np.zeros((1, 21)), np.zeros((1, 21))
    points[0, pin.joint] = unproject(np.array([[pin.x_px, pin.y_px]]), view.K, view.distortion)
    weights[0, pin.joint] = 1 / _PIN_SIGMA_RAD
    return Views(T_camera_world[None], points, weights, none, none, none, none)
