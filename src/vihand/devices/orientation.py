"""Orientation for sensors that send only acceleration and angular rate."""

import math
from typing import Any

import numpy as np
from vqf import VQF

from vihand.devices.imu_wire import read_imu
from vihand.devices.parsed import parsed_sample
from vihand.errors import InputError
from vihand.samples import ImuSample, checked_array

RATE_ESTIMATE_NS = 250_000_000
MAX_WAITING_READINGS = 2000
MAX_BRIDGED_GAP_NS = 500_000_000
MAX_ACCEL_M_S2, MAX_GYRO_RAD_S = 1000, 150  # One wild reading would stay in the filter for good.


class OrientationFilter:
    """Six-axis VQF for one sensor. Its heading starts at zero and drifts; the tracker follows it.

    VQF assumes even steps. Each rate is scaled by the time that really passed, so that uneven
    stamps and lost readings do not become heading errors.
    """

    def __init__(self, site: str) -> None:
        self.site = site
        self._vqf: Any = None
        self._waiting: list[tuple[int, np.ndarray, np.ndarray]] = []
        self._step_ns = 0.0
        self._last_stamp_ns = 0
        self._has_own_orientation = False

    def update(self, stamp_ns: int, accel: Any, gyro: Any) -> ImuSample | None:
        """From m/s² and rad/s. None for the first quarter second, which measures the rate.

        Raises InputError for an impossible reading, and is then as it was before.
        """
        reading = stamp_ns, checked_array("accel", accel, (3,)), checked_array("gyro", gyro, (3,))
        if math.hypot(*accel) > MAX_ACCEL_M_S2 or math.hypot(*gyro) > MAX_GYRO_RAD_S:
            raise InputError(f"The {self.site} sensor reads beyond any IMU. Send m/s² and rad/s.")
        if self._vqf is not None:
            self._advance(*reading)
        elif not self._start(reading):
            return None
        w, x, y, z = self._vqf.getQuat6D().tolist()
        return parsed_sample(self.site, stamp_ns, (x, y, z, w), accel, gyro)

    def from_message(self, data: bytes) -> ImuSample | None:
        """From a serialised sensor_msgs/Imu, whose own orientation is used where it has one."""
        stamp_ns, quat_xyzw, accel, gyro = read_imu(data)
        if quat_xyzw is not None:
            self._has_own_orientation = True
            return parsed_sample(self.site, stamp_ns, quat_xyzw, accel, gyro)
        if gyro is None or self._has_own_orientation:  # The filter's heading would differ.
            raise InputError(
                f"The {self.site} sensor's Imu message has no orientation. Switch on its "
                "orientation output, or its angular rate from the start."
            )
        return self.update(stamp_ns, accel, gyro)

    def _start(self, reading: tuple[int, np.ndarray, np.ndarray]) -> bool:
        waiting = self._waiting
        if waiting and abs(reading[0] - waiting[-1][0]) > MAX_BRIDGED_GAP_NS:
            waiting.clear()
        waiting.append(reading)
        del waiting[:-MAX_WAITING_READINGS]
        span_ns = waiting[-1][0] - waiting[0][0]
        if span_ns < RATE_ESTIMATE_NS:
            return False
        self._step_ns = span_ns / (len(waiting) - 1)
        self._vqf = VQF(self._step_ns * 1e-9)
        self._last_stamp_ns = waiting[0][0] - round(self._step_ns)
        for earlier in waiting:
            self._advance(*earlier)
        waiting.clear()
        return True

    def _advance(self, stamp_ns: int, accel: np.ndarray, gyro: np.ndarray) -> None:
        elapsed_ns: float = stamp_ns - self._last_stamp_ns
        self._last_stamp_ns = stamp_ns
        if abs(elapsed_ns) > MAX_BRIDGED_GAP_NS:  # What turned meanwhile is unknown: level afresh.
            self._vqf.resetState()
            elapsed_ns = self._step_ns
        steps = max(1, round(elapsed_ns / self._step_ns))
        rate = gyro * (elapsed_ns / (steps * self._step_ns))
        for _ in range(steps):
            self._vqf.update(rate, accel)
