"""sensor_msgs/Imu as DDS carries it. At 1,400 a second, `struct` is far quicker than a library."""

import struct
from typing import NamedTuple

import numpy as np

from vihand.bags import serialize
from vihand.errors import InputError
from vihand.samples import ImuSample

ENCAPSULATION_BYTES = 4  # CDR aligns each field to its size, counted from after these.
_HEADER = "iII"  # Seconds, nanoseconds, and the length of the frame's name, which follows
# Orientation, angular rate and acceleration, each with a covariance that starts with -1 if absent
_NUMBERS = "4dd64x 3dd64x 3d72x"
_BIG, _LITTLE = (
    (struct.Struct(order + _HEADER), struct.Struct(order + _NUMBERS)) for order in "><"
)
_STAMP = struct.Struct("<iI")


class ImuFields(NamedTuple):
    stamp_ns: int
    quat_xyzw: tuple[float, ...] | None
    accel: tuple[float, ...]
    gyro: tuple[float, ...] | None


def read_imu(data: bytes) -> ImuFields:
    """An orientation of zeros is absent too, as some drivers leave it so."""
    try:
        header, body = _LITTLE if data[1] & 1 else _BIG
        sec, nanosec, name_bytes = header.unpack_from(data, ENCAPSULATION_BYTES)
        padded_bytes = (header.size + name_bytes + 7) // 8 * 8
        numbers = body.unpack_from(data, ENCAPSULATION_BYTES + padded_bytes)
    except (IndexError, struct.error):
        raise InputError(f"A message of {len(data)} bytes is no valid Imu.") from None
    quat_xyzw = numbers[:4] if numbers[4] != -1 and any(numbers[:4]) else None
    gyro = numbers[5:8] if numbers[8] != -1 else None
    return ImuFields(sec * 1_000_000_000 + nanosec, quat_xyzw, numbers[9:], gyro)


class ImuTemplate:
    """Gives the bytes of `serialize.imu`."""

    def __init__(self, side: str, site: str) -> None:
        blank = bytes(serialize.imu(side, ImuSample(site, 0, np.ones(4), np.zeros(3))))
        self._encapsulation, self._numbers = blank[:ENCAPSULATION_BYTES], _LITTLE[1]
        self._frame_id = blank[ENCAPSULATION_BYTES + _STAMP.size : -self._numbers.size]

    def fill(self, sample: ImuSample) -> bytes:
        rate = (0, 0, 0, -1) if sample.gyro is None else (*sample.gyro.tolist(), 0)
        numbers = self._numbers.pack(*sample.quat_xyzw.tolist(), 0, *rate, *sample.accel.tolist())
        stamp = _STAMP.pack(*divmod(sample.stamp_ns, 1_000_000_000))
        return self._encapsulation + stamp + self._frame_id + numbers
