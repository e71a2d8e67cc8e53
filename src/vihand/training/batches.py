"""Each network's inputs and labels. A step's batch depends on its number alone."""

from pathlib import Path

import numpy as np
import torch
from torch.utils.data import Dataset

from vihand.samples import SITES
from vihand.training import augment
from vihand.training.config import TrainingConfig
from vihand.training.examples import Example, crop_framing, scene_framing
from vihand.training.glove_noise import random_sites, worn
from vihand.training.pool import Pool
from vihand.training.recorded import RECORDED_KINDS, RecordedPool
from vihand.vifnet.anchors import anchor_grid, anchor_origins, palm_of
from vihand.vifnet.crop import region_around
from vihand.vifnet.imu_window import reference_site, window_features
from vihand.vifnet.losses import Batch
from vihand.vifnet.modules.hand_head import UNIT_M
from vihand.vifnet.modules.vifnet import VIFNet

SCENE_PX = 128  # The finder is convolutional, so it learns as well from part of a picture.
_FINE_PALM_LIMIT_PX = 36  # Larger palms belong to the anchors at stride 16.


class Batches(Dataset[Batch]):
    def __init__(
        self, config: TrainingConfig, cache: Path, rank: int = 0, teacher: VIFNet | None = None
    ) -> None:
        self._config, self._rank, self._teacher = config, rank, teacher
        self._taught: dict[tuple[int, int], np.ndarray] = {}
        architecture, scenes = config.architecture, config.network == "finder"
        framing = scene_framing if scenes else crop_framing
        self.pools: list[Pool | RecordedPool] = []
        for source in config.sources:
            side_px = 4 if source.kind == "poses" else SCENE_PX if scenes else architecture.crop_px
            drawing = source, framing, side_px, architecture.window, config.seed
            recorded = source.kind in RECORDED_KINDS
            self.pools.append(RecordedPool(*drawing) if recorded else Pool(*drawing, cache))
        shares = np.array([source.share for source in config.sources])
        self._shares = shares / shares.sum()

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng([self._config.seed, self._rank, step])
        rows = []
        for source in rng.choice(len(self.pools), self._config.batch_size, p=self._shares):
            index = int(rng.integers(self.pools[source].count))
            example = self.pools[source][index]
            if self._config.network == "finder":
                rows.append(finder_row(rng, example))
            elif self._config.network == "vifnet":
                rows.append(vifnet_row(rng, example, self._config.left_share))
            else:
                taught = self._teacher_features(rng, example, (source, index))
                rows.append(student_row(rng, example, random_sites(rng)) | taught)
        return stacked(rows)

    def _teacher_features(
        self, rng: np.random.Generator, example: Example, key: tuple[int, int]
    ) -> Example:
        """Kept, because the teacher costs thirty times as much to run as the student."""
        if self._teacher is None:
            return {}
        if example["verdicts"][0] != 1:
            return {"features": np.full((2 * len(SITES), self._teacher.architecture.width), np.nan)}
        if key not in self._taught:
            imu = _imu(rng, example, np.ones(len(SITES), bool))[0]
            with torch.no_grad():
                out = self._teacher(**stacked([{"image": example["image"], "imu": imu}]))
            self._taught[key] = out["features"][0].numpy()
        return {"features": self._taught[key]}


def stacked(rows: list[Example]) -> Batch:
    batch = {name: torch.from_numpy(np.stack([row[name] for row in rows])) for name in rows[0]}
    return {name: values if name == "image" else values.float() for name, values in batch.items()}


def vifnet_row(rng: np.random.Generator, example: Example, left_share: float) -> Example:
    if rng.random() < 0.7:
        zoom = np.exp(rng.normal(0.01, 0.04))
        augment.warp(example, rng.normal(0, 0.08), zoom, rng.normal(0, 0.025, 2))
    if rng.random() < left_share:
        augment.mirror(example)
    example["image"] = augment.recolour(rng, example["image"])
    return labelled_crop(rng, example, random_sites(rng) & (rng.random() < 0.5))


def labelled_crop(rng: np.random.Generator, example: Example, present: np.ndarray) -> Example:
    seen = {name: example[name] for name in ("image", "mask", "landmarks", "verdicts")}
    return seen | _parameters(example) | {"imu": _imu(rng, example, present)[0]}


def student_row(rng: np.random.Generator, example: Example, present: np.ndarray) -> Example:
    """With no camera, the labels are in the frame of the reference sensor."""
    imu, R_reference = _imu(rng, example, present)
    example["joints_m"] = example["joints_m"] @ R_reference
    example["R_wrist"] = R_reference.T @ example["R_wrist"]
    example["landmarks"] = example["joints_m"] / UNIT_M
    return _parameters(example) | {"imu": imu, "landmarks": example["landmarks"]}


def finder_row(rng: np.random.Generator, example: Example) -> Example:
    augment.warp(example, rng.integers(4) * np.pi / 2, 1.0, np.zeros(2))
    if rng.random() < 0.5:
        augment.mirror(example)
    anchors = anchor_grid(SCENE_PX, SCENE_PX)
    scores, palms = np.zeros(len(anchors)), np.full((len(anchors), 8), np.nan)
    if example["verdicts"][0] == 1:
        palm = palm_of(region_around((example["landmarks"][:, :2] + 1) * SCENE_PX / 2))
        size_px, strides = palm[2], anchors[:, 2]
        apart_px = np.abs(anchors[:, :2] - palm[:2]).max(axis=1)
        suited = strides == (8 if size_px < _FINE_PALM_LIMIT_PX else 16)
        near = apart_px < 0.25 * size_px + 0.6 * strides
        scores[apart_px < 0.4 * size_px + 0.8 * strides] = np.nan  # Neither right nor wrong
        scores[suited & (apart_px <= 0.1 * size_px + 0.5 * strides)] = 1
        palms[near] = palm - anchor_origins(anchors[near])
    return {"image": augment.recolour(rng, example["image"]), "scores": scores, "palms": palms}


def _parameters(example: Example) -> Example:
    landmarks, joints_m = example["landmarks"], example["joints_m"]
    scale = np.ptp(landmarks[:, :2], axis=0).sum() / np.ptp(joints_m[:, :2], axis=0).sum() * UNIT_M
    return {name: example[name] for name in ("joints_m", "angles", "betas")} | {
        "R": example["R_wrist"][:, :2].T.ravel(),
        "t": (landmarks - scale * joints_m / UNIT_M).mean(axis=0),
        "s": np.array([scale]),
    }


def _imu(
    rng: np.random.Generator, example: Example, present: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The window's features, and the frame that they are relative to."""
    rotations, accel = example["R_sensors"].astype(float), example["accel"].astype(float)
    present = present & np.isfinite(rotations[:, 0, 0, 0])
    if present.any() and np.isnan(accel).all():
        rotations, accel = worn(rng, rotations)
    features = window_features(rotations, accel, present, np.ones(3))
    return features, rotations[reference_site(present), 0]
