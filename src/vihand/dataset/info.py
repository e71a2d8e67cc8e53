"""What a session says of itself: session.json for the take, and labelling.json for its labels."""

import hashlib
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field, model_validator

from vihand.bags.messages import optical_frame
from vihand.bags.reader import BagReader, Shot
from vihand.bags.storage import BagStorage
from vihand.errors import InputError
from vihand.hand.mano import TIP_VERTICES
from vihand.hand.model import HandModel, load_hand_model
from vihand.hand.skeleton import ANGLE_NAMES, JOINT_NAMES
from vihand.hand.wearer import Wearer
from vihand.rig.intrinsics import Intrinsics
from vihand.rig.schema import Camera, Placement, Rig, WearerSize
from vihand.rig.section import Section, Side
from vihand.samples import Frame

VERSION = 1
INFO_FILE, LABELLING_FILE, LABELS_FILE = "session.json", "labelling.json", "labels.npz"

CONVENTIONS: dict[str, Any] = {
    "units": "Metres, radians, integer nanoseconds. Depth is uint16 millimetres or float metres.",
    "frames": (
        "3D labels are in the rig's world frame. A camera's pose takes points from its optical "
        "frame (x right, y down, z forward) to the world. Pixel (0, 0) is the centre of the top "
        "left pixel, and 2D labels include the lens's distortion. Quaternions are x y z w."
    ),
    "joint_names": list(JOINT_NAMES),
    "joint_frames": "y points to the fingertip and z out of the back of the hand, on either side.",
    "angle_names": list(ANGLE_NAMES),
    "hand_parameters": (
        "theta_rad, betas, R and t_m are as smplx.MANO(use_pca=False, flat_hand_mean=True) takes "
        "them: 15 rotation vectors in MANO's order, ten shape coefficients, a turn about the "
        "wrist, and a shift. They hold only for the hand model that labelling.json names. The "
        "joints and the mesh follow the wearer's own bones, which ten coefficients only come near."
    ),
    "mano_tip_vertices": list(TIP_VERTICES),
    "imu": "REP-145, as the glove reported it. The rig holds its calibration and clock offset.",
}


def is_session(path: Path) -> bool:
    return (path / INFO_FILE).is_file()


class SessionInfo(Section):
    format: Literal["vihand session"] = "vihand session"
    version: Literal[1] = 1
    subject: str = ""
    gesture: str = ""
    side: Side
    source: str  # The bag's path
    source_digest: str = ""  # Recognises the take wherever it has been moved
    rig: Rig  # Each camera has intrinsics at its images' size, and each but the first has a pose.
    chunk_frames: int = Field(default=90, ge=1, le=10_000)
    conventions: dict[str, Any] = CONVENTIONS

    @model_validator(mode="before")
    @classmethod
    def _check_version_first(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("version", VERSION) != VERSION:
            raise ValueError(
                f"This session has version {data['version']!r}, and this vihand reads version "
                f"{VERSION}. Upgrade vihand."
            )
        return data

    @classmethod
    def of_bag(cls, bag: BagReader, side: str, rig: Rig | None = None) -> "SessionInfo":
        """`rig` may leave some of the bag's cameras out."""
        rig = rig or bag.rig()
        seen: dict[str, Frame] = {}
        for shot in islice((x for x in bag.shots(side, rig.cameras) if isinstance(x, Shot)), 150):
            seen |= {frame.camera: frame for frame in shot.frames}
            if len(seen) == len(rig.cameras):
                break
        return cls.model_validate(
            {
                "subject": bag.details.get("subject", ""),
                "gesture": bag.details.get("gesture", ""),
                "side": side,
                "source": str(bag.path.resolve()),
                "source_digest": take_digest(bag),
                "rig": with_lenses(rig, seen.values()),
            }
        )

    @property
    def cameras(self) -> list[str]:
        return list(self.rig.cameras)

    @property
    def world_frame(self) -> str:
        placed = self.rig.cameras[self.cameras[0]].pose is not None
        return (placed and self.rig.world_frame) or optical_frame(self.cameras[0])

    def T_world_camera(self, camera: str) -> np.ndarray:
        pose = self.rig.cameras[camera].pose
        return np.eye(4) if pose is None else pose.T_world_camera

    def placed_camera(self, camera: str) -> Camera:
        """With its pose stated, even if it is the first and the world is its own frame."""
        pose = Placement.from_transform(self.T_world_camera(camera))
        return self.rig.cameras[camera].model_copy(update={"pose": pose})

    def lens(self, camera: str) -> Intrinsics:
        lens = self.rig.cameras[camera].intrinsics
        assert lens is not None
        return lens

    def check_cameras(self) -> None:
        if not self.cameras:
            raise InputError(f"{self.source} has no camera, and a session needs one.")
        for k, (name, camera) in enumerate(self.rig.cameras.items()):
            if camera.intrinsics is None or (k and camera.pose is None):
                raise InputError(
                    f"Camera {name} of {self.source} lacks its intrinsics or its pose. "
                    "Give a calibrated rig; `vihand calibrate` makes one."
                )


class Labelling(Section):
    """How the labels were made. Labels that were made in different ways are never mixed."""

    wearer_size: WearerSize
    imus_helped: bool  # If so, the labels are no fair test of a tracker that uses the same IMUs.
    hand_model: Literal["open_hand", "mano"] = "open_hand"
    mano: str | None = None  # The folder of the MANO files
    settings: dict[str, Any] = Field(default={})  # What else it takes to repeat the run

    @classmethod
    def of(
        cls, wearer: Wearer, imus_helped: bool, mano: str | Path | None = None, **settings: Any
    ) -> "Labelling":
        size = WearerSize(
            knuckles_m=wearer.knuckles_m.tolist(), bone_lengths_m=wearer.bone_lengths_m.tolist()
        )
        return cls(
            wearer_size=size,
            imus_helped=imus_helped,
            hand_model="open_hand" if mano is None else "mano",
            mano=None if mano is None else str(Path(mano).expanduser().resolve()),
            settings=settings,
        )

    @property
    def wearer(self) -> Wearer:
        size = self.wearer_size
        return Wearer.from_size(size)

    def load_model(self, side: str) -> HandModel:
        return load_hand_model(side, self.mano)


def with_lenses(rig: Rig, frames: Iterable[Frame]) -> Rig:
    """A copy whose cameras have the intrinsics that these frames carry."""
    rig = rig.model_copy(deep=True)
    for frame in frames:
        height_px, width_px = frame.rgb.shape[:2]
        lens = Intrinsics.from_K(width_px, height_px, frame.K, frame.distortion)
        rig.cameras[frame.camera].intrinsics = lens
    return rig


def take_digest(bag: BagStorage) -> str:
    """From the first megabytes of messages, which a repair keeps as it rewrites the files."""
    digest, size = hashlib.sha256(), 0
    for topic, log_ns, data in bag.messages():
        digest.update(f"{topic} {log_ns} ".encode() + data)
        size += len(data)
        if size >= 4 * 2**20:
            break
    return digest.hexdigest()[:32]
