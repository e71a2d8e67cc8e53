"""The measurements of one person's hand."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from vihand.errors import InputError, check_choice
from vihand.hand.kinematics import Linkage, mirrored_linkage
from vihand.hand.skeleton import KNUCKLES, MIDDLE_KNUCKLE, mirror, wrist_rotation
from vihand.samples import SIDES, checked_array

LENGTH_LIMITS_M = (0.06, 0.35)


@dataclass(frozen=True, eq=False)
class Wearer:
    """Held as a right hand, so one wearer serves both sides. Digits run from thumb to little."""

    knuckles_m: np.ndarray  # (5, 3): the base of each digit, in the wrist's frame
    bone_lengths_m: np.ndarray  # (5, 3): from base to tip

    def __post_init__(self) -> None:
        for name in ("knuckles_m", "bone_lengths_m"):
            object.__setattr__(self, name, checked_array(name, getattr(self, name), (5, 3)))
        shortest_m, longest_m = LENGTH_LIMITS_M
        if not shortest_m <= self.length_m <= longest_m or self.bone_lengths_m.min() <= 0:
            raise InputError(
                f"This hand is {self.length_m:.3g} m from wrist to middle fingertip, and its "
                f"shortest bone is {self.bone_lengths_m.min():.3g} m. A hand is {shortest_m} to "
                f"{longest_m} m long: check that the units are metres, and the joints' order."
            )

    @classmethod
    def from_joints(cls, joints: Any, side: str = "right") -> "Wearer":
        """Measure a hand from poses (N, 21, 3) or (21, 3) in metres; rows with NaN are skipped."""
        check_choice("side", side, SIDES)
        joints_m = np.asarray(joints, dtype=float)
        if joints_m.shape[-2:] != (21, 3):
            raise InputError(f"joints must have shape (N, 21, 3), not {joints_m.shape}.")
        joints_m = joints_m.reshape(-1, 21, 3)
        joints_m = joints_m[np.isfinite(joints_m).all(axis=(1, 2))]
        if not len(joints_m):
            raise InputError("joints has no pose free of NaN. Give at least one whole pose.")
        knuckles_m = (joints_m[:, KNUCKLES] - joints_m[:, :1]) @ wrist_rotation(joints_m, side)
        bones_m = np.linalg.norm(np.diff(joints_m[:, 1:].reshape(-1, 5, 4, 3), axis=2), axis=-1)
        return cls(np.median(knuckles_m, axis=0) * mirror(side), np.median(bones_m, axis=0))

    @classmethod
    def from_size(cls, size: Any) -> "Wearer":
        """From the `wearer` of a rig or a session, which holds the same two fields as lists."""
        return cls(size.knuckles_m, size.bone_lengths_m)

    @property
    def length_m(self) -> float:
        """From the wrist to the middle fingertip, along the bones."""
        middle = MIDDLE_KNUCKLE // 4
        return float(np.linalg.norm(self.knuckles_m[middle]) + self.bone_lengths_m[middle].sum())

    def scaled(self, factor: float) -> "Wearer":
        return Wearer(self.knuckles_m * factor, self.bone_lengths_m * factor)

    def linkage(self, side: str) -> Linkage:
        offsets_m = np.zeros((21, 3))
        digits = offsets_m[1:].reshape(5, 4, 3)
        digits[:, 0], digits[:, 1:, 1] = self.knuckles_m, self.bone_lengths_m
        return mirrored_linkage(offsets_m, mirror(side))
