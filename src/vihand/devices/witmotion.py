"""WitMotion modules (WT901, JY901, JY61P and the like), one on each serial port."""

import math
import struct

from vihand.devices.euler import quat_from_zyx
from vihand.devices.serial_glove import (
    Parser,
    PortPerSiteOptions,
    Reading,
    SerialGlove,
    SerialPort,
)
from vihand.samples import GRAVITY_M_S2

ACCELERATION, ANGULAR_RATE, ANGLES, QUATERNION = 0x51, 0x52, 0x53, 0x59
FACTORY_BAUD = 9600

_VALUES = struct.Struct("<2x4hx")
_FULL_SCALE = 32768
_M_S2, _RAD_S, _RAD = (
    top / _FULL_SCALE for top in (16 * GRAVITY_M_S2, math.radians(2000), math.pi)
)
_UNLOCK = bytes.fromhex("FFAA6988B5")
_SET_115200_BAUD = bytes.fromhex("FFAA040600")
_SETTINGS = (
    bytes.fromhex("FFAA020602"),  # Send acceleration, angular rate and the quaternion
    bytes.fromhex("FFAA030900"),  # At 100 Hz
    bytes.fromhex("FFAA240100"),  # Without the magnetometer, which motors and desks mislead
)


class WitMotionParser(Parser):
    """A module sends acceleration, rate and orientation as separate frames, in that order."""

    HEADER = b"\x55"

    def __init__(self, site: str) -> None:
        super().__init__()
        self._site = site
        self._accel: tuple[float, ...] | None = None
        self._gyro: tuple[float, ...] | None = None
        self._expects_quaternion = False
        self._previous_kind = 0

    def frame_size(self, buffer: bytes, start: int) -> int:
        return _VALUES.size

    def decode(self, frame: bytes) -> list[Reading] | None:
        kind = frame[1]
        if not 0x50 <= kind <= 0x5F or sum(frame[:-1]) & 0xFF != frame[-1]:
            return None
        a, b, c, d = _VALUES.unpack(frame)
        if kind == QUATERNION and abs(math.hypot(a, b, c, d) / _FULL_SCALE - 1) > 0.01:
            return None  # One byte of checksum lets some noise through.
        if kind == ACCELERATION:
            if self._accel:  # The orientation that belonged to it never came.
                self.lost += 1
                self._expects_quaternion = False
            self._accel, self._gyro = (a * _M_S2, b * _M_S2, c * _M_S2), None
        elif kind == ANGULAR_RATE:
            self._gyro = a * _RAD_S, b * _RAD_S, c * _RAD_S
        elif kind == ANGLES and not self._expects_quaternion:
            return self._complete(kind, quat_from_zyx(c * _RAD, b * _RAD, a * _RAD))
        elif kind == QUATERNION:
            self._expects_quaternion = True
            return self._complete(kind, tuple(part / _FULL_SCALE for part in (b, c, d, a)))
        return []

    def _complete(self, kind: int, quat_xyzw: tuple[float, ...]) -> list[Reading]:
        accel, self._accel = self._accel, None
        if accel is None and kind == self._previous_kind:
            self.lost += 1
        self._previous_kind = kind
        return [Reading(self._site, quat_xyzw, accel, self._gyro)] if accel else []


class WitMotionOptions(PortPerSiteOptions):
    """Without `baud`, modules are set to 100 Hz at 115200 baud until they lose power."""


class WitMotion(SerialGlove):
    Options = WitMotionOptions
    options: WitMotionOptions

    def ports(self) -> dict[str, SerialPort]:
        baud = self.options.baud
        setup = [(FACTORY_BAUD, _UNLOCK), (FACTORY_BAUD, _SET_115200_BAUD)]
        setup += [(baud, command) for setting in _SETTINGS for command in (_UNLOCK, setting)]
        if "baud" in self.options.model_fields_set:
            setup = []
        return {
            site: SerialPort(path, baud, WitMotionParser(site), setup)
            for site, path in self.options.ports.items()
        }
