"""One person's hand as the annotator fits it: their bones, and the flesh and cloth round them."""

from copy import copy

import numpy as np

from vihand.hand.kinematics import Posture
from vihand.hand.model import HandModel
from vihand.hand.skeleton import KNUCKLES, PARENTS, mirror
from vihand.hand.skinning import MANO_JOINTS
from vihand.hand.wearer import Wearer
from vihand.sim.raster import vertex_normals
from vihand.solver.fit import posture_of
from vihand.solver.jacobians import joint_jacobians
from vihand.solver.shape import adjustable_hand, shaped_wearer
from vihand.solver.state import POSE_SIZE, SHAPE_COUNT, Pose
from vihand.solver.surface import Surface

_PALM_BANDS_M, _PALM_BAND_M = np.array([0.005, 0.03, 0.055, 0.08]), 0.02
FLESH_COUNT = 1 + len(MANO_JOINTS) + 4 * len(_PALM_BANDS_M) + 3
BONE_COUNT = SHAPE_COUNT + 8
BUILD_COUNT = BONE_COUNT + FLESH_COUNT
_PADDING_SIGMA_M, _GIRTH_SIGMA_M, _PALM_SIGMA_M, _BACK_SIGMA_M = 0.003, 0.0015, 0.004, 0.003
_BONE_SIGMA_M, _NUDGE = 0.002, 0.01
_BONES = slice(POSE_SIZE, POSE_SIZE + BONE_COUNT)
NO_SHAPE = np.zeros(SHAPE_COUNT)


class Body:
    """`flesh` counts standard deviations of the ways in which the skin can swell."""

    def __init__(self, model: HandModel, wearer: Wearer, flesh: np.ndarray | None = None) -> None:
        self.model, self.side = model, model.side
        self.hand = adjustable_hand(wearer, model.side)
        self._bones_m = np.concatenate([self.hand.shape_directions_m, _finer_directions_m()])
        given = np.zeros(0) if flesh is None else np.array(flesh)
        self.flesh = np.pad(given, (0, FLESH_COUNT - len(given)))  # A stored one may be shorter.
        self._flesh_m, weights = _flesh_directions_m(model), model.weights
        bones = np.argsort(-weights, axis=1)[:, :2]
        shares = np.take_along_axis(weights, bones, axis=1)
        self._carriers = np.ascontiguousarray(MANO_JOINTS[bones])
        self._shares = shares / shares.sum(axis=1, keepdims=True)

    @property
    def wearer(self) -> Wearer:
        return shaped_wearer(self.hand, NO_SHAPE, self.side)

    def moved(self, step: np.ndarray) -> "Body":
        """By a step in the bones and then the flesh, which together are the build."""
        body, linkage = copy(self), self.hand.linkage
        offsets_m = linkage.offsets_m + np.tensordot(step[:BONE_COUNT], self._bones_m, 1)
        body.hand = self.hand._replace(linkage=linkage._replace(offsets_m=offsets_m))
        body.flesh = self.flesh + step[BONE_COUNT:]
        return body

    def posture(self, pose: Pose) -> Posture:
        return posture_of(self.hand, pose, NO_SHAPE)

    def jacobians(self, posture: Posture, adjustable: bool) -> tuple[np.ndarray, np.ndarray]:
        """As `joint_jacobians`. If `adjustable`, all the bones' columns follow the pose's."""
        moves, turns = joint_jacobians(self.hand, posture)
        if adjustable:
            own_m = posture.rotations[PARENTS] @ self._bones_m.transpose(1, 2, 0)
            along_digits_m = own_m[1:].reshape(5, 4, 3, -1).cumsum(axis=1)
            moves[1:, :, _BONES] = along_digits_m.reshape(20, 3, -1)
        return moves, turns

    def surface(
        self, posture: Posture, jacobians: tuple[np.ndarray, ...], adjustable: bool
    ) -> Surface:
        """An `adjustable` one says how it swells with each number of the build."""
        vertices_m = self.model.skin(posture.joints_m, posture.rotations)
        normals = vertex_normals(vertices_m, self.model.faces)
        swell_m = np.empty((len(normals), 0))
        if adjustable:
            nudged_m = posture.joints_m + _NUDGE * jacobians[0][..., _BONES].transpose(2, 0, 1)
            skins_m = [self.model.skin(x, posture.rotations) for x in nudged_m.copy()]
            moves_m = np.array(skins_m) - vertices_m
            swell_m = np.hstack([np.einsum("svi,vi->vs", moves_m, normals) / _NUDGE, self._flesh_m])
        vertices_m += normals * (self._flesh_m @ self.flesh)[:, None]
        skinning = self._carriers, self._shares, np.ascontiguousarray(swell_m)
        return Surface(vertices_m, normals, *skinning, posture.joints_m, *jacobians)


def _finer_directions_m() -> np.ndarray:
    """Further ways for bones to differ, which the tracker could not see and several views can."""
    directions_m = np.zeros((BONE_COUNT - SHAPE_COUNT, 21, 3))
    *rows, whole, thumb_depth, thumb_base, index, little = directions_m
    for bone, row in enumerate(rows, 1):
        row[KNUCKLES + bone, 1] = whole[KNUCKLES + bone, 1] = _BONE_SIGMA_M
    thumb_depth[1, 2] = thumb_base[2, 1] = index[5, 1] = little[17, 1] = _BONE_SIGMA_M
    return directions_m


def _flesh_directions_m(model: HandModel) -> np.ndarray:
    """(V, FLESH_COUNT): a padding, each bone's girth, and patches on the palm's four sides and on
    the backs of each row of finger bones.

    Without the patches, the fit would explain a glove's puck, straps and sensors by moving joints.
    """
    frames, weights = model.rest_rotations[MANO_JOINTS], model.weights
    normals = vertex_normals(model.template_m, model.faces)
    along_m = (model.template_m - model.rest_joints_m[0]) @ frames[0, :, 1]
    bands = weights[:, :1] * np.exp(-(((along_m[:, None] - _PALM_BANDS_M) / _PALM_BAND_M) ** 2))
    across = (normals @ frames[0] * mirror(model.side))[:, ::2]
    sides = np.hstack([across, -across]).clip(0)
    patches = (bands[:, :, None] * sides[:, None]).reshape(len(weights), -1)
    backs = (weights * (normals @ frames[..., 2].T).clip(0))[:, 1:].reshape(-1, 5, 3).sum(axis=1)
    padding_m = np.full(len(weights), _PADDING_SIGMA_M)
    return np.column_stack(
        [padding_m, _GIRTH_SIGMA_M * weights, _PALM_SIGMA_M * patches, _BACK_SIGMA_M * backs]
    )
