"""Examples from labelled takes: sessions, and data sets in VIHand's layout.

Labels choose the crop, with the jitter that a tracker's would have. The IMU window is as recorded.
"""

from pathlib import Path

import numpy as np

from vihand.dataset import provenance
from vihand.dataset.labels import View
from vihand.dataset.search import find_sessions, labelled_views
from vihand.dataset.session import Session
from vihand.dataset.take import LabelledTake
from vihand.dataset.vihand_layout.importer import read_vihand
from vihand.errors import InputError
from vihand.geometry.camera import unproject
from vihand.geometry.transforms import unit
from vihand.hand.model import load_hand_model
from vihand.hand.skeleton import SITE_JOINTS, mirror
from vihand.samples import SITES, Frame
from vihand.training.config import Source
from vihand.training.examples import Example, Framing, blank_example, landmarks_of, small_mask
from vihand.vifnet.crop import Region, cut
from vihand.vifnet.imu_window import reference_site

RECORDED_KINDS = ("session", "vihand")


class RecordedPool:
    """Unlike `Pool` it keeps nothing on the disk, where it would outlive a person's consent."""

    def __init__(self, source: Source, framing: Framing, side_px: int, window: int, seed: int):
        assert source.path is not None
        self._kind, self._path = source.kind, source.path
        self._framing, self._shape, self._seed = framing, (side_px, window), seed
        self._takes: list[LabelledTake] = list(
            read_vihand(source.path, "train", source.mano)
            if source.kind == "vihand"
            else map(Session, find_sessions([source.path]))
        )
        views = labelled_views(self._takes, for_training=True)
        if not len(views):
            raise InputError(f"{source.path} has no labelled frame to train on. Check its split.")
        self._views = np.random.default_rng(seed).permutation(views)
        self.count = source.count

    @property
    def trained_on(self) -> list[str]:
        subjects = dict.fromkeys(take.info.subject for take in self._takes)
        return [provenance.describe(self._kind, short_name(self._path), x) for x in subjects]

    def __getitem__(self, index: int) -> Example:
        number, row, k = self._views[index % len(self._views)].tolist()
        take, rng = self._takes[number], np.random.default_rng([self._seed, index])
        region = self._framing(rng, take.joints_px(row, take.cameras[k]))
        return recorded_example(take, row, take.cameras[k], region, *self._shape)


def short_name(path: Path) -> str:
    path = path.resolve()
    return f"{path.parent.name}/{path.name}"


def recorded_example(
    take: LabelledTake, row: int, camera: str, region: Region, side_px: int, window: int
) -> Example:
    """A left hand is mirrored into a right one."""
    example, flip = blank_example(side_px, window), mirror(take.info.side)
    left, flip_both = bool(flip[0] < 0), np.outer(flip, flip)
    (frame,), label = take.frames(row, [camera], depth=False), take.label(row)
    example["image"][:] = cut(frame.rgb, region, side_px, left)
    if (mask := take.mask(row, camera)) is not None:
        example["mask"][:] = small_mask(cut(mask.astype(np.float32), region, side_px, left))

    view = take.views[camera]
    R_crop_world = crop_frame(region, view)[0] @ view.T_camera_world[:3, :3]
    joints_m = (label.joints_m - label.joints_m[0]) @ R_crop_world.T * flip
    rotations = R_crop_world @ label.rotations * flip_both
    uv = region.to_crop(take.joints_px(row, camera), left)
    example["landmarks"][:] = landmarks_of(uv, joints_m)
    example["joints_m"][:], example["R_wrist"][:] = joints_m, rotations[0]
    example["angles"][:] = label.angles_rad
    example["betas"][:] = load_hand_model("right").parameters(joints_m, rotations).betas
    example["verdicts"][:] = 1, np.nan, 0

    present, R_glove_sensor, accel = take.glove.window(frame.stamp_ns, window)
    if present.any():
        # The student's labels need the sensors in the labels' frame. One turn moves them all,
        # and cancels in the networks' input, which is relative to the reference sensor.
        R_glove_sensor, site = R_glove_sensor * flip_both, reference_site(present)
        R_crop_glove = rotations[SITE_JOINTS.get(SITES[site], 0)] @ R_glove_sensor[site, 0].T
        example["R_sensors"][:], example["accel"][:] = R_crop_glove @ R_glove_sensor, accel * flip
    return example


def crop_frame(region: Region, view: View | Frame) -> tuple[np.ndarray, float]:
    """R_crop_camera, and half the region's width on the crop's plane z = 1."""
    points_px = np.array([[0.0, 0, 1], [1, 0, 1]]) @ region.to_image().T
    centre, edge = np.c_[unproject(points_px, view.K, view.distortion), np.ones(2)]
    z, y = unit(centre), unit(np.cross(centre, edge))
    x = np.cross(y, z)
    return np.stack([x, y, z]), float(x @ edge / (z @ edge))
