"""A simulated person: their hand's measurements, their outfit, and the mesh of both in any pose."""

from copy import copy
from functools import cache
from typing import NamedTuple

import numpy as np
from numba import njit

from vihand.geometry.rotations import matrix_from_rotvec, rotate
from vihand.hand.kinematics import Posture, forward
from vihand.hand.model import SHAPE_COUNT, HandModel, load_hand_model
from vihand.hand.wearer import Wearer
from vihand.sim.contact import DIGIT_RADII_M
from vihand.sim.mesh import Colour, Mesh
from vihand.sim.outfit import ELBOW_M, Outfit

_SHAPES = 400  # Shaping a hand takes a fifth of a still's time, so shapes are kept.
# The wrist's frame is defined by the knuckles, which pins some of their coordinates.
_FREE = np.array([[2, 2, 2], [1, 1, 0], [0, 1, 0], [1, 1, 1], [1, 1, 0]])


class ArmBend(NamedTuple):
    """Rotation vectors of a right arm, each in the frame of the part nearer the hand."""

    forearm_rad: np.ndarray
    upper_arm_rad: np.ndarray


class Figure:
    def __init__(
        self, rng: np.random.Generator, gloved: bool, colour: Colour | None = None
    ) -> None:
        self._person = copy(_person(int(rng.integers(_SHAPES))))
        self.betas = self._person.betas
        # People's bones differ by more than the shape directions reach.
        knuckles_m, bones_m = self._person.wearer.knuckles_m, self._person.wearer.bone_lengths_m
        self.wearer = Wearer(
            knuckles_m * rng.normal(1, (0.05, 0.03, 0)) + rng.normal(0, 0.001, (5, 3)) * _FREE,
            bones_m * rng.normal(1, 0.03, (5, 1)) * rng.normal(1, 0.035, 3),
        )
        self.linkage = self.wearer.linkage("right")
        self._outfit = Outfit(rng, self._person, gloved, colour)
        self._person.template_m = self._outfit.surface_m

    def posture(self, angles_rad: np.ndarray) -> Posture:
        """As a right hand, in the wrist's frame."""
        return forward(self.linkage, np.eye(3), np.zeros(3), angles_rad)

    def pose(
        self, posture: Posture, bend: ArmBend, R: np.ndarray, wrist_m: np.ndarray
    ) -> tuple[Mesh, np.ndarray]:
        """The mesh and the balls that cast its shadows. An R that mirrors gives a left hand."""
        mesh = self._outfit.mesh
        hand_m = self._person.skin(posture.joints_m, posture.rotations)
        vertices_m = _place(mesh.vertices_m, hand_m, self._outfit.carriers, posture, bend)
        on_arm, on_hand = self._outfit.seam
        vertices_m[on_arm] = vertices_m[on_hand]
        balls_m = _balls(posture.joints_m)
        balls_m[:, :3] = balls_m[:, :3] @ R.T + wrist_m
        faces = mesh.faces if np.linalg.det(R) > 0 else mesh.faces[:, ::-1].copy()
        return mesh._replace(vertices_m=vertices_m @ R.T + wrist_m, faces=faces), balls_m


@cache
def _person(seed: int) -> HandModel:
    betas = np.random.default_rng(seed).standard_normal(SHAPE_COUNT)
    return load_hand_model().shaped(betas.clip(-2.5, 2.5))


@njit(cache=True)
def _place(
    rest_m: np.ndarray, hand_m: np.ndarray, carriers: np.ndarray, posture: Posture, bend: ArmBend
) -> np.ndarray:
    vertices_m = np.concatenate((hand_m, rest_m[len(hand_m) :]))
    R_forearm, R_upper = (
        matrix_from_rotvec(bend.forearm_rad),
        matrix_from_rotvec(bend.upper_arm_rad),
    )
    for v, vertex_m in enumerate(vertices_m):
        joint = carriers[v - len(hand_m)] if v >= len(hand_m) else 0
        if joint:
            vertex_m[:] = rotate(posture.rotations[joint], vertex_m)
            vertex_m += posture.joints_m[joint]
        elif rest_m[v, 1] < 0.015:
            _bend(vertex_m, R_upper, -ELBOW_M, (0.03 - ELBOW_M - rest_m[v, 1]) / 0.07)
            _bend(vertex_m, R_forearm, 0.0, (0.015 - rest_m[v, 1]) / 0.035)
    return vertices_m


@njit(cache=True)
def _bend(vertex_m: np.ndarray, R: np.ndarray, pivot_m: float, share: float) -> None:
    share = min(max(share, 0.0), 1.0)
    x, y, z = vertex_m[0], vertex_m[1] - pivot_m, vertex_m[2]
    for i, before in enumerate((x, y, z)):
        vertex_m[i] += share * (R[i, 0] * x + R[i, 1] * y + R[i, 2] * z - before)


@njit(cache=True)
def _balls(joints_m: np.ndarray) -> np.ndarray:
    balls_m = np.empty((5, 8, 4))
    for digit in range(5):
        base = 4 * digit + 1
        for k in range(8):  # Two in the palm, then two in each bone
            end = base + k // 2
            start_m, share = joints_m[end - 1 if k > 1 else 0], 0.3 + 0.45 * (k % 2)
            balls_m[digit, k, :3] = start_m + share * (joints_m[end] - start_m)
            balls_m[digit, k, 3] = 0.013 if k < (2 if digit else 4) else DIGIT_RADII_M[digit]
    return balls_m.reshape(-1, 4)
