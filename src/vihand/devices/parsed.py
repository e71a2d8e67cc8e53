"""An ImuSample from a parser's numbers, whose site, stamp and shapes are right by construction."""

import math
from collections.abc import Sequence

import numpy as np

from vihand.errors import InputError
from vihand.samples import ImuSample


def parsed_sample(
    site: str,
    stamp_ns: int,
    quat_xyzw: Sequence[float],
    accel: Sequence[float],
    gyro: Sequence[float] | None,
) -> ImuSample:
    """Checks the values alone. ImuSample's own checks cost as much as parsing does."""
    x, y, z, w = quat_xyzw
    norm, motion = math.hypot(x, y, z, w), (*accel, *(() if gyro is None else gyro))
    if norm < 1e-6 or not math.isfinite(sum(motion, norm)):
        raise InputError(f"The {site} sensor sent a zero orientation, NaN or infinity.")
    values = np.array((x / norm, y / norm, z / norm, w / norm, *motion), float)
    sample = object.__new__(ImuSample)
    sample.site, sample.stamp_ns = site, stamp_ns
    sample.quat_xyzw, sample.accel = values[:4], values[4:7]
    sample.gyro = None if gyro is None else values[7:]
    return sample
