"""The server's side of a conversation with one SlimeVR tracker, without the socket."""

import math
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from vihand.devices.parsed import parsed_sample
from vihand.samples import GRAVITY_M_S2, ImuSample

ALIVE, HANDSHAKE, ACCELERATION, ERROR, SENSOR_INFO, ROTATION = 0, 3, 4, 14, 15, 17
FEATURES, ROTATION_AND_ACCELERATION, BUNDLE, COMPACT_BUNDLE = 22, 23, 100, 101

HEADER = struct.Struct(">iq")  # A packet's type and counter
HANDSHAKE_REPLY = b"\x03Hey OVR =D 5"
HEARTBEAT = HEADER.pack(1, 0)
FEATURES_REPLY = HEADER.pack(FEATURES, 0) + bytes([0b11])  # Both kinds of bundle are welcome.

REORDER_WINDOW = 100  # A counter further off than this was restarted or damaged.
STILL_NS = 40_000_000


@dataclass
class Sensor:
    site: str | None
    quat_xyzw: tuple[float, ...] | None = None
    motion: tuple[float, ...] = (0.0, 0.0, 0.0)  # Acceleration without gravity
    is_new: bool = False
    stamp_ns: int = 0

    def sample(self, site: str, quat_xyzw: tuple[float, ...]) -> ImuSample:
        x, y, z, w = quat_xyzw
        up = 2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)
        accel = [motion + GRAVITY_M_S2 * part for motion, part in zip(self.motion, up)]
        return parsed_sample(site, self.stamp_ns, quat_xyzw, accel, None)


class Session:
    def __init__(self, handshake: bytes, site_of: Callable[[str, int], str | None]) -> None:
        """`site_of` takes a sensor's name and its body position. Raises struct.error."""
        self._protocol, text_bytes = struct.unpack_from(">24xiB", handshake, HEADER.size)
        (mac,) = struct.unpack_from("6s", handshake, HEADER.size + 29 + text_bytes)
        self.mac = mac.hex(":")
        self.heard_ns = 0
        self._site_of = site_of
        self._sensors: dict[int, Sensor] = {}
        self._counter = 0

    def receive(self, packet: bytes, stamp_ns: int) -> tuple[list[ImuSample], list[bytes], int]:
        """The samples in a packet, the replies to it, and how many packets were lost before it.

        A still sensor sends nothing, so its tracker's heartbeat repeats its last orientation.
        """
        kind, counter = HEADER.unpack_from(packet)
        step = counter - self._counter
        if counter and -REORDER_WINDOW < step <= 0:
            return [], [], 0
        lost = step - 1 if counter and self._counter and 0 < step < REORDER_WINDOW else 0
        self._counter, self.heard_ns = counter, stamp_ns
        replies: list[bytes] = []
        with suppress(struct.error):  # What came before a cut is kept.
            for inner_kind, body in _unbundled(kind, packet[HEADER.size :]):
                replies += self._handle(inner_kind, body)
        return list(self._samples(stamp_ns, kind == ALIVE)), replies, lost

    def _handle(self, kind: int, body: bytes) -> list[bytes]:
        if kind == FEATURES:
            return [FEATURES_REPLY]
        if kind == SENSOR_INFO:
            sensor_id, status = struct.unpack_from("BB", body)
            if status == 1:
                site = self._site_of(f"{self.mac}/{sensor_id}", body[6] if len(body) > 6 else 0)
                self._sensors.setdefault(sensor_id, Sensor(site)).site = site
            else:
                self._sensors.pop(sensor_id, None)
            return [struct.pack(">iBB", SENSOR_INFO, sensor_id, status)]
        if kind == ERROR and body and body[0] in self._sensors:
            self._sensors[body[0]].quat_xyzw = None
        elif kind == ROTATION:
            sensor_id, is_normal, *quat_xyzw = struct.unpack_from(">BB4f", body)
            if is_normal == 1:
                self._turn(sensor_id, quat_xyzw)
        elif kind == ACCELERATION:
            x, y, z, sensor_id = struct.unpack_from(">3fB", body)
            self._move(sensor_id, x, y, z)
        elif kind == ROTATION_AND_ACCELERATION:
            sensor_id, *values = struct.unpack_from(">B7h", body)
            self._turn(sensor_id, [value / 32768 for value in values[:4]])
            self._move(sensor_id, *(value / 128 for value in values[4:]))
        return []

    def _turn(self, sensor_id: int, quat_xyzw: list[float]) -> None:
        if (sensor := self._sensors.get(sensor_id)) and abs(math.hypot(*quat_xyzw) - 1) < 0.05:
            sensor.quat_xyzw, sensor.is_new = tuple(quat_xyzw), True

    def _move(self, sensor_id: int, x: float, y: float, z: float) -> None:
        if (sensor := self._sensors.get(sensor_id)) and math.isfinite(x + y + z):
            # Older firmware turned its orientations by a quarter, and not its accelerations.
            sensor.motion = (y, -x, z) if self._protocol < 22 else (x, y, z)

    def _samples(self, stamp_ns: int, repeat_still: bool) -> Iterator[ImuSample]:
        for sensor in self._sensors.values():
            is_still = repeat_still and abs(stamp_ns - sensor.stamp_ns) > STILL_NS
            if sensor.site and sensor.quat_xyzw and (sensor.is_new or is_still):
                if is_still:
                    sensor.motion = (0.0, 0.0, 0.0)
                sensor.is_new, sensor.stamp_ns = False, stamp_ns
                yield sensor.sample(sensor.site, sensor.quat_xyzw)


def _unbundled(kind: int, body: bytes) -> Iterator[tuple[int, bytes]]:
    if kind not in (BUNDLE, COMPACT_BUNDLE):
        yield kind, body
        return
    length_field, type_field = (">H", ">i") if kind == BUNDLE else ("B", "B")
    position = 0
    while position < len(body):
        start = position + struct.calcsize(length_field)
        position = start + struct.unpack_from(length_field, body, position)[0]
        if inner := body[start:position]:
            yield struct.unpack_from(type_field, inner)[0], inner[struct.calcsize(type_field) :]
