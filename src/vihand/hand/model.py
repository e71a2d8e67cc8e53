"""The hand's surface: the open hand that ships with vihand, or a user's MANO in its place."""

from copy import copy
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vihand.errors import check_choice
from vihand.geometry.rotations import rotvec_from_matrix
from vihand.hand import skinning
from vihand.hand.skeleton import R_WRIST_THUMB, mirror, wrist_rotation
from vihand.hand.wearer import Wearer
from vihand.samples import SIDES, checked_array

OPEN_HAND_PATH = Path(__file__).parents[1] / "assets" / "open_hand.npz"
SHAPE_COUNT = 10
_SHAPE_FIT_SIGMA_M = 0.001  # How closely shape alone is expected to match a person's bones


class ManoParameters(NamedTuple):
    """As `smplx.MANO(use_pca=False, flat_hand_mean=True)` takes them, for one model only."""

    theta_rad: np.ndarray  # (45,): a rotation vector for each of 15 bones, in MANO's order
    betas: np.ndarray  # (10,)
    R: np.ndarray  # (3, 3): turns the template about its wrist
    t_m: np.ndarray  # (3,)


class HandModel:
    """A mesh with MANO's structure: 16 bones in MANO's order, and ten shape directions."""

    def __init__(
        self,
        name: str,
        side: str,
        template_m: np.ndarray,  # (V, 3)
        faces: np.ndarray,  # (F, 3), anticlockwise from outside
        weights: np.ndarray,  # (V, 16)
        shape_directions_m: np.ndarray,  # (V, 3, 10)
        landmark_regressor: np.ndarray,  # (21, V)
        pose_directions_m: np.ndarray | None = None,  # (V, 3, 135)
    ) -> None:
        self.name, self.side, self.faces, self.weights = name, side, faces, weights
        self.shape_directions_m, self.landmark_regressor = shape_directions_m, landmark_regressor
        self.pose_directions_m = pose_directions_m
        self._mean_m, self._mean_joints_m = template_m, landmark_regressor @ template_m
        self._joint_directions_m = np.tensordot(landmark_regressor, shape_directions_m, 1)
        self._binding = skinning.bind(template_m, weights, self._mean_joints_m)
        self._set_shape(np.zeros(SHAPE_COUNT))

    @property
    def regressor(self) -> np.ndarray:
        """MANO's 16 joints from the vertices, (16, V)."""
        return self.landmark_regressor[skinning.MANO_JOINTS]

    def shaped(self, betas: np.ndarray) -> "HandModel":
        """The person whom these ten coefficients describe, counted from the mean hand."""
        person = copy(self)
        person._set_shape(checked_array("betas", betas, (SHAPE_COUNT,)))
        return person

    def skin(self, joints_m: np.ndarray, rotations: np.ndarray) -> np.ndarray:
        """Vertices (V, 3) for any wearer's posture: bones and palm stretch to meet the joints."""
        vertices_m = self.template_m
        if self.pose_directions_m is not None:
            bends = skinning.bone_turns(self.rest_rotations, rotations)[1:] - np.eye(3)
            offsets_m = self.pose_directions_m.reshape(-1, bends.size) @ bends.ravel()
            vertices_m = vertices_m + offsets_m.reshape(-1, 3)
        return skinning.skin(
            vertices_m, self._binding, self.rest_joints_m, self.rest_rotations, joints_m, rotations
        )

    def parameters(self, joints_m: np.ndarray, rotations: np.ndarray) -> ManoParameters:
        """The nearest MANO-style parameters. Ten coefficients cannot match every wearer's bones."""
        mean_m, betas_from_measures = self._shape_fit
        betas = betas_from_measures @ (self._measures_m(joints_m) - mean_m)
        person = self.shaped(betas)
        turns = skinning.bone_turns(person.rest_rotations, rotations)
        theta_rad = np.concatenate([rotvec_from_matrix(turn) for turn in turns[1:]])
        return ManoParameters(theta_rad, betas, turns[0], joints_m[0] - person.rest_joints_m[0])

    def _set_shape(self, betas: np.ndarray) -> None:
        self.betas = betas
        offsets_m = self.shape_directions_m.reshape(-1, SHAPE_COUNT) @ betas
        self.template_m = self._mean_m + offsets_m.reshape(-1, 3)
        self.rest_joints_m = self._mean_joints_m + self._joint_directions_m @ betas
        R_wrist = wrist_rotation(self.rest_joints_m, self.side)
        flip = mirror(self.side)
        R_thumb = R_wrist @ (R_WRIST_THUMB * np.outer(flip, flip))
        self.rest_rotations = skinning.frames_along_bones(self.rest_joints_m, R_wrist, R_thumb)
        self.wearer = Wearer.from_joints(self.rest_joints_m, self.side)

    def _measures_m(self, joints_m: np.ndarray) -> np.ndarray:
        wearer = Wearer.from_joints(joints_m, self.side)
        return np.concatenate([wearer.knuckles_m, wearer.bone_lengths_m]).ravel()

    @cached_property
    def _shape_fit(self) -> tuple[np.ndarray, np.ndarray]:
        """Ridge regression from knuckles and bone lengths, which are nearly linear in shape."""
        mean_m = self._measures_m(self._mean_joints_m)
        steps_m = self._mean_joints_m + np.moveaxis(self._joint_directions_m, -1, 0)
        J = np.array([self._measures_m(joints_m) - mean_m for joints_m in steps_m])
        return mean_m, np.linalg.solve(J @ J.T + _SHAPE_FIT_SIGMA_M**2 * np.eye(SHAPE_COUNT), J)


def load_hand_model(side: str = "right", mano: str | Path | None = None) -> HandModel:
    """The open hand, or MANO from a user's folder with MANO_RIGHT.pkl and MANO_LEFT.pkl."""
    check_choice("side", side, SIDES)
    if mano is None:
        return _open_hand(side)
    from vihand.hand.mano import read_mano  # It needs scipy, which is slow to import.

    return HandModel("mano", side, **read_mano(mano, side))


@cache
def _open_hand(side: str) -> HandModel:
    flip = mirror(side)
    with np.load(OPEN_HAND_PATH) as stored:
        return HandModel(
            "open_hand",
            side,
            stored["template_m"] * flip,
            np.ascontiguousarray(stored["faces"][:, :: int(flip[0])]),
            stored["weights"].astype(float),
            stored["shape_directions_m"] * flip[:, None],
            stored["landmark_regressor"].astype(float),
        )
