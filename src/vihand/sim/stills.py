"""Single pictures of right hands, and of scenes without one, to train on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from vihand.geometry.camera import project
from vihand.geometry.rotations import matrix_from_rotvec
from vihand.geometry.transforms import unit
from vihand.hand.wearer import Wearer
from vihand.sim.backgrounds import Backgrounds, cast_shadow
from vihand.sim.figure import ArmBend, Figure
from vihand.sim.mesh import Colour, join, merge
from vihand.sim.poses import random_angles
from vihand.sim.props import random_prop, random_rotation
from vihand.sim.render import random_lights, render
from vihand.sim.sensor import photograph

__all__ = ["Backgrounds", "Likeness", "Still", "draw_empty", "draw_still"]

Framing = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Still:
    rgb: np.ndarray  # (H, W, 3) uint8
    mask: np.ndarray  # (H, W) bool: what shows of the hand and the gear on it, without the arm
    joints_m: np.ndarray  # (21, 3) in the camera's frame; their mean is on the optical axis
    rotations: np.ndarray  # (21, 3, 3), likewise
    angles_rad: np.ndarray  # (26,)
    wearer: Wearer
    betas: np.ndarray  # (10,), for the open hand
    points_px: np.ndarray  # (21, 2), with pixel centres at whole numbers
    forearm_rotation: np.ndarray  # (3, 3) in the camera's frame: an ideal "wrist" sensor's axes


@dataclass(frozen=True, eq=False)
class Likeness:
    """What a still is to share with some real hand. The rest is left to chance."""

    colour: Colour | None = None  # Of the skin or the glove
    R_camera_wrist: np.ndarray | None = None
    angles_rad: np.ndarray | None = None


_ANY_HAND = Likeness()


def draw_still(
    rng: np.random.Generator,
    gloved: bool,
    size_px: tuple[int, int],
    framing: Framing,
    backgrounds: Backgrounds,
    like: Likeness = _ANY_HAND,
) -> Still:
    """`framing` takes the joints (21, 2) on the plane z = 1 and gives its map (2, 3) to pixels."""
    figure = Figure(rng, gloved, like.colour)
    angles_rad = random_angles(rng, figure.linkage) if like.angles_rad is None else like.angles_rad
    posture = figure.posture(angles_rad)
    R, bend = _random_view(rng)
    R = R if like.R_camera_wrist is None else like.R_camera_wrist
    distance_m = rng.uniform(0.3, 1.0)
    wrist_m = (0, 0, distance_m) - R @ posture.joints_m.mean(axis=0)
    joints_m = posture.joints_m @ R.T + wrist_m
    K = np.vstack([framing(joints_m[:, :2] / joints_m[:, 2:]), (0, 0, 1)])
    px_per_m = np.sqrt(abs(np.linalg.det(K))) / distance_m

    mesh, balls_m = figure.pose(posture, bend, R, wrist_m)
    props = []
    if rng.random() < 0.25:  # Just behind the hand, and as sharp as it is
        behind_m = rng.normal((0, 0, distance_m + 0.25), (0.12, 0.12, 0.02))
        props += random_prop(rng, behind_m, rng.uniform(0.04, 0.11))
    if rng.random() < 0.12:  # In front of a part of it
        before_m = joints_m[rng.integers(21)] * (1 - 0.07 / distance_m) + rng.normal(0, 0.015, 3)
        props += random_prop(rng, before_m, rng.uniform(0.02, 0.04))
    if props:
        mesh = join(mesh, merge(props))
    background = backgrounds.draw(rng, size_px, max(size_px) / px_per_m)
    picture = render(mesh, K, random_lights(rng), background, balls_m)
    rgb = cast_shadow(rng, picture, 0.02 * px_per_m) if rng.random() < 0.3 else picture.rgb
    return Still(
        photograph(rng, rgb),
        picture.mask,
        joints_m,
        R @ posture.rotations,
        angles_rad,
        figure.wearer,
        figure.betas,
        project(joints_m, K),
        R @ matrix_from_rotvec(bend.forearm_rad),
    )


def draw_empty(
    rng: np.random.Generator, size_px: tuple[int, int], backgrounds: Backgrounds
) -> np.ndarray:
    """A picture with no hand, often with something in the middle that might pass for one."""
    span_m = 0.25 * 5 ** rng.random()
    rgb = backgrounds.draw(rng, size_px, span_m)
    if rng.random() < 0.65:
        focal_px = max(size_px) * 0.7 / span_m
        K = np.array([[focal_px, 0, size_px[0] / 2], [0, focal_px, size_px[1] / 2], [0, 0, 1]])
        props = []
        for _ in range(rng.integers(1, 4)):
            centre_m = rng.normal((0, 0, 0.7), (0.17 * span_m, 0.17 * span_m, 0.03))
            props += random_prop(rng, centre_m, rng.uniform(0.05, 0.13))
        picture = render(merge(props), K, random_lights(rng), rgb)
        rgb = cast_shadow(rng, picture, 0.03 * focal_px) if rng.random() < 0.3 else picture.rgb
    return photograph(rng, rgb)


def _random_view(rng: np.random.Generator) -> tuple[np.ndarray, ArmBend]:
    """The wrist's frame in the camera's, and an arm that does not hide the hand."""
    while True:
        if rng.random() < 0.45:
            R = random_rotation(rng)
        else:
            R = np.diag([1.0, 1, 1] if rng.random() < 0.55 else [-1.0, 1, -1])
            R = matrix_from_rotvec(rng.normal(0, (0.45, 0.45, 0))) @ R
            R = matrix_from_rotvec(np.array([0, 0, rng.uniform(-np.pi, np.pi)])) @ R
        forearm_rad = rng.normal((-0.12, 0, 0), (0.38, 0.05, 0.2)).clip(-1, 1)
        R_forearm = R @ matrix_from_rotvec(forearm_rad)
        if R_forearm[2, 1] < 0.88:
            break
    elbow_rad = unit(rng.normal(0, (1, 0, 1))) * rng.uniform(0.2, 1.9)
    if R_forearm[2] @ (elbow_rad[2], 0, -elbow_rad[0]) < 0:  # Bend it away from the camera.
        elbow_rad = -elbow_rad
    return R, ArmBend(forearm_rad, elbow_rad)
