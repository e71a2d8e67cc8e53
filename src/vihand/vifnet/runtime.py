"""A bundle's networks as the tracker runs them. Nothing outside knows that they see right hands."""

import math
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from vihand.hand.skeleton import mirror
from vihand.vifnet.anchors import anchor_grid, anchor_origins, region_of
from vihand.vifnet.bundle import Bundle
from vihand.vifnet.crop import Region, cut
from vihand.vifnet.session import Session

SCENE_PX, QUICK_SCENE_PX = 192, 128  # The second takes half the time, and misses far hands.
_FINDER_LOGIT = -0.6  # Generous, as VIFNet judges each candidate
_CANDIDATES = 3


class Estimate(NamedTuple):
    """What VIFNet makes of one crop. Its frame has the region's x and y, and z along the ray."""

    region: Region
    landmarks: np.ndarray  # (21, 3): u, v and depth, with the region from -1 to 1
    sigmas: np.ndarray  # (21,): each landmark's expected miss, in that unit
    angles_rad: np.ndarray
    R_crop_wrist: np.ndarray
    hand: float  # Probabilities
    gloved: float
    other_side: float

    @property
    def doubt(self) -> float:
        """The mean landmark's expected miss."""
        return sum(self.sigmas.tolist()) / 21

    @property
    def points_px(self) -> np.ndarray:
        return _in_image(self.landmarks, self.region.to_image())


class Expert:
    """The finder and VIFNet for bare or for gloved hands. Each is compiled on first use."""

    def __init__(self, bundle: Bundle, name: str, side: str) -> None:
        self.name, self._mirror = name, mirror(side)
        self._vifnet_path = bundle.path(f"{name}_vifnet", ".onnx")
        self._finder_path = bundle.path(f"{name}_finder", ".onnx")
        self.record = bundle.record(f"{name}_vifnet")
        self._finders: dict[tuple[int, int], Session] = {}

    def find(self, rgb: np.ndarray, scene_px: int = SCENE_PX) -> list[Region]:
        """Where hands may be, the likeliest first."""
        shrink = scene_px / max(rgb.shape[:2])
        height_px, width_px = (max(1, round(side * shrink)) for side in rgb.shape[:2])
        session = self._finder(32 * math.ceil(height_px / 32), 32 * math.ceil(width_px / 32))
        scene = session.inputs["image"]
        scene[:] = 0
        doubled = cv2.resize(rgb, (2 * width_px, 2 * height_px))  # Far quicker than one area step
        scene[:height_px, :width_px] = cv2.resize(
            doubled, (width_px, height_px), None, 0, 0, cv2.INTER_AREA
        )
        session.run()
        logits, palms = session.outputs
        fired = np.flatnonzero(logits > _FINDER_LOGIT)
        anchors = anchor_grid(scene.shape[1], scene.shape[0])[fired]
        return _merged(logits[fired], (palms[fired] + anchor_origins(anchors)) / shrink)

    def estimate(self, rgb: np.ndarray, region: Region, imu: np.ndarray | None) -> Estimate:
        """`imu` is from `imu_window`, at least as long as this network's window."""
        session, architecture = self._vifnet, self.record.architecture
        session.inputs["image"][:] = cut(rgb, region, architecture.crop_px, self._mirror[0] < 0)
        session.inputs["imu"][:] = 0 if imu is None else imu[:, : architecture.window]
        session.run()
        return Estimate(region, *_decoded(self._mirror, *session.outputs))

    def load(self) -> None:
        """Compile VIFNet now, and not in the middle of tracking."""
        _ = self._vifnet

    @cached_property
    def _vifnet(self) -> Session:
        return Session(self._vifnet_path, ["landmarks", "log_sigmas", "angles", "R", "verdicts"])

    def _finder(self, height_px: int, width_px: int) -> Session:
        if (key := (height_px, width_px)) not in self._finders:
            self._finders[key] = Session(self._finder_path, ["scores", "palms"], (*key, 3))
        return self._finders[key]


class Student:
    """VIFNet-S."""

    def __init__(self, bundle: Bundle, side: str) -> None:
        self.record, self._mirror = bundle.record("student"), mirror(side)
        self._path = bundle.path("student", ".onnx")

    def estimate(self, imu: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The angles, and the wrist's rotation in the frame of the window's reference sensor."""
        self._session.inputs["imu"][:] = imu[:, : self.record.architecture.window]
        self._session.run()
        angles_rad, columns = self._session.outputs
        return angles_rad.astype(float), _rotation_from_columns(columns, self._mirror)

    @cached_property
    def _session(self) -> Session:
        return Session(self._path, ["angles", "R"])


def _merged(logits: np.ndarray, palms: np.ndarray) -> list[Region]:
    """Average the anchors that fired on each hand."""
    regions: list[Region] = []
    weights = 1 / (1 + np.exp(-logits))
    while weights.any() and len(regions) < _CANDIDATES:
        best = palms[weights.argmax()]
        same = np.abs(palms[:, :2] - best[:2]).max(axis=1) <= abs(best[2]) / 2
        regions.append(region_of(np.average(palms, axis=0, weights=weights * same)))
        weights[same] = 0
    return regions


@njit(cache=True)
def _decoded(
    mirror: np.ndarray,
    landmarks: np.ndarray,
    log_sigmas: np.ndarray,
    angles_rad: np.ndarray,
    columns: np.ndarray,
    verdicts: np.ndarray,
) -> tuple:
    """An `Estimate`'s fields after the region. One call, as the network leaves the caches cold."""
    sigmas, R = np.exp(log_sigmas.astype(np.float64)), _rotation_from_columns(columns, mirror)
    hand, gloved, other_side = (1 + np.tanh(verdicts / 2)) / 2
    return landmarks * mirror, sigmas, angles_rad.astype(np.float64), R, hand, gloved, other_side


@njit(cache=True)
def _in_image(landmarks: np.ndarray, A: np.ndarray) -> np.ndarray:
    points_px = np.empty((21, 2))
    for joint in range(21):
        for i in range(2):
            points_px[joint, i] = A[i, 0] * landmarks[joint, 0] + A[i, 1] * landmarks[joint, 1]
            points_px[joint, i] += A[i, 2]
    return points_px


@njit(cache=True)
def _rotation_from_columns(columns: np.ndarray, mirror: np.ndarray) -> np.ndarray:
    y = columns[3:] * mirror
    z = np.cross(columns[:3] * mirror * mirror[0], y)
    y, z = y / np.sqrt((y * y).sum()), z / np.sqrt((z * z).sum())
    return np.column_stack((np.cross(y, z), y, z))
