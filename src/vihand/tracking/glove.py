"""The glove's recent samples, steadied, and what they say at any one moment."""

from typing import NamedTuple

import numpy as np
from numba import njit

from vihand.geometry.rotations import (
    matrix_from_quat,
    matrix_from_rotvec,
    multiply,
    rotate,
    rotvec_from_matrix,
)
from vihand.geometry.transforms import unit
from vihand.rig.schema import Glove
from vihand.samples import SITES, ImuSample
from vihand.solver.state import Calibration
from vihand.tracking.steady import steady, steady_state
from vihand.vifnet.imu_window import STEP_NS, window_features

STALE_NS = 200_000_000  # Twice the period of the slowest sensors in use
_KEPT = 4096  # Samples per sensor: four seconds at 1 kHz
_LARGEST_NOISE = 0.012  # Of a quaternion: 1.4°
_FROZEN_NS = 400_000_000
_FROZEN_TURN_RAD = 0.25
_FOREARM, _PALM = SITES.index("wrist"), SITES.index("palm")


class GloveMoment(NamedTuple):
    """In the order of `samples.SITES`. Windows run back in time."""

    present: np.ndarray  # (7,)
    R_glove_sensor: np.ndarray  # (7, W, 3, 3), with the rig's mountings applied
    accel: np.ndarray  # (7, W, 3)
    repeating: bool  # Whether every sensor has been sending one value: at rest, or frozen

    @property
    def digits(self) -> np.ndarray:
        """Which of the five have a sensor."""
        return self.present[_PALM + 1 :]

    def features(self, calibration: Calibration, mirror: np.ndarray) -> np.ndarray:
        corrections = calibration.headings_rad, calibration.R_sensor_joint
        rotations, accel = _calibrated(self.R_glove_sensor, self.accel, *corrections)
        return window_features(rotations, accel, self.present, mirror)


class GloveHistory:
    def __init__(self, glove: Glove | None, window: int) -> None:
        glove = glove or Glove(driver="none")
        self._window, self._offset_ns = window, round(glove.clock_offset_s * 1e9)
        self._indices = {
            site: SITES.index(true) for site in SITES if (true := glove.true_site(site))
        }
        self._mountings = np.tile(np.eye(3), (len(SITES), 1, 1))
        for site, quat_xyzw in glove.mounting_xyzw.items():
            self._mountings[SITES.index(site)] = matrix_from_quat(unit(np.array(quat_xyzw)))
        self._counts = np.zeros(len(SITES), np.int64)
        self._stamps_ns = np.zeros((len(SITES), _KEPT, 2), np.int64)  # And when it last changed
        self._values = np.zeros((len(SITES), _KEPT, 7))  # Quaternion, then acceleration
        self._filters = steady_state(len(SITES), 4)

    def add(self, sample: ImuSample) -> int:
        """Returns the time since that sensor's last sample. If it is negative, nothing is added."""
        if (index := self._indices.get(sample.site)) is None:
            return 0
        rings = self._counts, self._stamps_ns, self._values, self._filters
        return _append(
            *rings, index, sample.stamp_ns + self._offset_ns, sample.quat_xyzw, sample.accel
        )

    def at(self, stamp_ns: int) -> GloveMoment | None:
        """From samples up to `stamp_ns` only, so that a replay gives what the live run gave."""
        rings = self._counts, self._stamps_ns, self._values
        moment = GloveMoment(*_moment(*rings, self._mountings, stamp_ns, self._window))
        return moment if any(moment.present.tolist()) else None

    def is_crippled(self, moment: GloveMoment) -> bool:
        """Whether most of the digits' sensors that ever reported are gone."""
        return 2 * sum(moment.digits.tolist()) < sum(map(bool, self._counts.tolist()[_PALM + 1 :]))


@njit(cache=True)
def _append(
    counts: np.ndarray,
    stamps_ns: np.ndarray,
    values: np.ndarray,
    filters: np.ndarray,
    site: int,
    stamp_ns: int,
    quat_xyzw: np.ndarray,
    accel: np.ndarray,
) -> int:
    last, slot = (counts[site] - 1) % _KEPT, counts[site] % _KEPT
    gap_ns = stamp_ns - stamps_ns[site, last, 0] if counts[site] else 0
    if gap_ns < 0:
        return gap_ns
    last_quat = filters[site, 1]
    quat = quat_xyzw * (1.0 if (quat_xyzw * last_quat).sum() >= 0 else -1.0)
    repeated = (quat == last_quat).all()
    stamps_ns[site, slot, 0] = stamp_ns
    stamps_ns[site, slot, 1] = stamps_ns[site, last, 1] if repeated else stamp_ns
    quat = steady(filters[site : site + 1], quat.reshape(1, 4), _LARGEST_NOISE)[0]
    length = np.sqrt((quat * quat).sum())
    for i in range(7):
        values[site, slot, i] = quat[i] / length if i < 4 else accel[i - 4]
    counts[site] += 1
    return gap_ns


@njit(cache=True)
def _slot(counts: np.ndarray, stamps_ns: np.ndarray, site: int, stamp_ns: int) -> int:
    """Of the last sample up to `stamp_ns`, or else of the oldest that is kept."""
    low, high = max(0, counts[site] - _KEPT), counts[site]
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (
            (middle, high) if stamps_ns[site, middle % _KEPT, 0] <= stamp_ns else (low, middle)
        )
    return low % _KEPT


@njit(cache=True)
def _moment(
    counts: np.ndarray,
    stamps_ns: np.ndarray,
    values: np.ndarray,
    mountings: np.ndarray,
    stamp_ns: int,
    window: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, bool]:
    present, repeating = np.zeros(len(counts), np.bool_), True
    rotations, accel = np.zeros((len(counts), window, 3, 3)), np.zeros((len(counts), window, 3))
    for site in range(len(counts)):
        sample_ns, changed_ns = stamps_ns[site, _slot(counts, stamps_ns, site, stamp_ns)]
        if not counts[site] or not 0 <= stamp_ns - sample_ns <= STALE_NS:
            continue
        if stamp_ns - changed_ns > _FROZEN_NS:
            # A sensor at rest may repeat itself, but not while the one that it rides on turns.
            carrier = _FOREARM if site == _PALM else _PALM
            then = values[carrier, _slot(counts, stamps_ns, carrier, changed_ns)]
            now = values[carrier, _slot(counts, stamps_ns, carrier, stamp_ns)]
            turn = rotvec_from_matrix(multiply(matrix_from_quat(then).T, matrix_from_quat(now)))
            if (turn * turn).sum() > _FROZEN_TURN_RAD**2:
                continue
        else:
            repeating = False
        present[site] = True
        for step in range(window):
            value = values[site, _slot(counts, stamps_ns, site, stamp_ns - step * STEP_NS)]
            rotations[site, step] = multiply(matrix_from_quat(value), mountings[site])
            accel[site, step] = rotate(mountings[site].T, value[4:])
    return present, rotations, accel, repeating


@njit(cache=True)
def _calibrated(
    rotations: np.ndarray, accel: np.ndarray, headings_rad: np.ndarray, R_sensor_joint: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The forearm's sensor, which comes first, has no calibration."""
    rotations, accel = rotations.copy(), accel.copy()
    for sensor, mounting in enumerate(R_sensor_joint):
        heading = matrix_from_rotvec(np.array((0.0, 0.0, headings_rad[sensor])))
        for step in range(rotations.shape[1]):
            R = multiply(rotations[sensor + 1, step], mounting)
            rotations[sensor + 1, step] = multiply(heading, R)
            accel[sensor + 1, step] = rotate(mounting.T, accel[sensor + 1, step])
    return rotations, accel
