"""Tracks a recording from end to end, and saves the poses."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vihand.errors import InputError, check_choice
from vihand.geometry.camera import ASSUMED_FIELD_OF_VIEW_DEG
from vihand.hand.pose import HandPose
from vihand.hand.skeleton import ANGLE_COUNT, ANGLE_NAMES, JOINT_NAMES
from vihand.results import POSES
from vihand.rig.schema import Rig, load_rig
from vihand.samples import SIDES, ImuSample
from vihand.tracking.footage import open_footage
from vihand.tracking.tracker import Tracker

logger = logging.getLogger(__name__)

_LOST = (
    np.full((len(JOINT_NAMES), 3), np.nan),
    np.full(ANGLE_COUNT, np.nan),
    np.full(len(JOINT_NAMES), np.nan),
    "lost",
)


@dataclass(frozen=True, eq=False)
class Poses:
    """A row for each frame of the first camera, with NaN where the hand was lost."""

    stamp_ns: np.ndarray  # (N,)
    joints: np.ndarray  # (N, 21, 3), in metres
    angles_rad: np.ndarray  # (N, 26)
    sigma_m: np.ndarray  # (N, 21)
    state: np.ndarray  # (N,): "fused", "camera", "glove" or "lost"
    side: str
    frame_id: str
    intrinsics_assumed: bool  # If so, distances are only as right as the assumed field of view.

    @property
    def tracked(self) -> np.ndarray:
        return self.state != "lost"

    def save(self, path: str | Path) -> None:
        """All at once or not at all, and over nothing but earlier poses."""
        names = {"joint_names": JOINT_NAMES, "angle_names": ANGLE_NAMES}
        POSES.save(Path(path), vars(self) | names)


def track(
    source: str | Path,
    side: str | None = None,
    rig: str | Path | Rig | None = None,
    model: str | Path | None = None,
    mano: str | Path | None = None,
    progress: Callable[[int, int | None], None] = lambda done, total: None,
) -> Poses:
    """Track a video, a folder of pictures, a bag or a session. The same input, the same poses.

    With no `side`, it is that of a bag's only glove, and otherwise right.
    """
    if side is not None:
        check_choice("side", side, SIDES)
    given = rig if rig is None or isinstance(rig, Rig) else load_rig(rig)
    rows = []
    with open_footage(Path(source), side, given) as footage:
        tracker = Tracker(side=footage.side, rig=footage.rig, model=model, mano=mano)
        frame_id = tracker.world_frame if footage.rig.cameras else f"{footage.side}_glove_world"
        for item in footage.stream:
            if isinstance(item, ImuSample):
                tracker.add_imu(item)
                continue
            pose = tracker.track(item.frames) if item.frames else tracker.pose_at(item.stamp_ns)
            rows.append((item.stamp_ns, *_row(pose, frame_id)))
            progress(len(rows), footage.shot_count)
    if not rows:
        raise InputError(f"{source} holds nothing that can be tracked. Check that it plays.")
    assumed = any(camera.intrinsics is None for camera in footage.rig.cameras.values())
    if assumed:
        logger.warning(
            "%s has no intrinsics, so a field of view of %.0f° is assumed and distances are "
            "approximate. Give the camera's intrinsics in a rig file.",
            source,
            ASSUMED_FIELD_OF_VIEW_DEG,
        )
    stamp_ns, joints, angles_rad, sigma_m, state = map(np.array, zip(*rows))
    return Poses(stamp_ns, joints, angles_rad, sigma_m, state, footage.side, frame_id, assumed)


def _row(pose: HandPose | None, frame_id: str) -> tuple:
    """Before a camera has seen the hand, the glove's pose is in a frame of its own."""
    if pose is None or pose.frame_id != frame_id:
        return _LOST
    return pose.joints.copy(), pose.angles_rad.copy(), pose.sigma_m.copy(), pose.state
