"""A bag as frames and IMU samples."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from vihand.bags import messages
from vihand.bags.contents import Contents, find_contents
from vihand.bags.messages import Shot
from vihand.bags.ordering import Stamped, in_stamp_order, with_neighbours
from vihand.bags.records import deserialize
from vihand.bags.storage import BagStorage
from vihand.devices.orientation import OrientationFilter
from vihand.errors import InputError, check_choice
from vihand.rig.schema import Rig
from vihand.samples import SIDES, Frame, ImuSample
from vihand.sync.synchroniser import TOLERANCE_NS

logger = logging.getLogger(__name__)
Value = TypeVar("Value")


class BagReader(BagStorage):
    """Adds samples to `BagStorage`'s raw messages. What `rig` states overrides the bag."""

    def __init__(self, path: str | Path, rig: Rig | None = None) -> None:
        super().__init__(path)
        self._given_rig = rig

    @cached_property
    def contents(self) -> Contents:
        return find_contents(self, self._given_rig)

    def rig(self) -> Rig:
        """The cameras and gloves in the bag. Intrinsics and poses are None where unknown."""
        return self.contents.rig.model_copy(deep=True)

    def samples(self, side: str = "right") -> Iterator[Frame | ImuSample]:
        """Every frame of every camera, and that side's glove as it reported, in stamp order."""
        cameras = {topics.color: camera for camera, topics in self.contents.cameras.items()}
        decoder = _Decoder(self, side)
        for message, near in decoder.in_order(self.contents.cameras):
            if message.topic in cameras:
                yield from decoder.frames(cameras[message.topic], message, near)
            else:
                yield from decoder.imu_samples(message)

    def shots(
        self, side: str = "right", cameras: Iterable[str] | None = None
    ) -> Iterator[Shot | ImuSample]:
        """A shot for each frame of the first camera, after the IMU samples up to its stamp.

        The live synchroniser skips moments to keep up. Here none is skipped, and since what comes
        next is known, the nearest image within its tolerance is always the one chosen.
        """
        names = list(self.contents.cameras if cameras is None else cameras)
        colors = [self.contents.cameras[name].color for name in names]
        decoder = _Decoder(self, side)
        for message, near in decoder.in_order(names):
            if message.topic in colors[:1]:
                images = [message, *(_nearest(near, color, message) for color in colors[1:])]
                frames = [
                    frame
                    for name, image in zip(names, images)
                    if image is not None
                    for frame in decoder.frames(name, image, near)
                ]
                yield Shot(message.stamp_ns, frames)
            else:
                yield from decoder.imu_samples(message)


class _Decoder:
    """One pass through a bag. A bad message costs only itself, and is reported at the end."""

    def __init__(self, bag: BagReader, side: str) -> None:
        check_choice("side", side, SIDES)
        self._bag = bag
        self._sites = {topic: site for site, topic in bag.contents.gloves.get(side, {}).items()}
        self._filters = {topic: OrientationFilter(site) for topic, site in self._sites.items()}
        gloves: Any = bag.contents.rig.gloves
        self._offset_ns = round(gloves[side].clock_offset_s * 1e9) if side in gloves else 0
        self._oriented: set[str] = set()
        self._tried: Counter[str] = Counter()
        self._failed: Counter[str] = Counter()
        self._reasons: dict[str, InputError] = {}

    def in_order(self, cameras: Iterable[str]) -> Iterator[tuple[Stamped, Iterable[Stamped]]]:
        chosen = [self._bag.contents.cameras[name] for name in cameras]
        images = [topic for topics in chosen for topic in (topics.color, topics.depth) if topic]
        offsets_ns = dict.fromkeys(self._sites, self._offset_ns)
        stamped = in_stamp_order(self._bag.messages([*images, *self._sites]), offsets_ns)
        yield from with_neighbours(stamped, 2 * TOLERANCE_NS)
        for topic, count in self._failed.items():
            if chosen and topic == chosen[0].color and count == self._tried[topic]:
                raise InputError(f"No image on {topic} can be used. {self._reasons[topic]}")
            logger.warning(
                "%s: left out %d unusable messages. %s", topic, count, self._reasons[topic]
            )

    def frames(self, camera: str, color: Stamped, near: Iterable[Stamped]) -> list[Frame]:
        """The frame with its nearest depth, or nothing."""
        lens = self._bag.contents.rig.cameras[camera].intrinsics

        def from_color(image: Any) -> Frame:
            return messages.frame_with(lens, camera, color.stamp_ns, messages.rgb_from(image))

        def with_depth(image: Any) -> Frame:
            return replace(frames[0], depth=messages.depth_from(image))

        frames = self._attempt(color, from_color)
        depth = _nearest(near, self._bag.contents.cameras[camera].depth, color)
        return (self._attempt(depth, with_depth) if frames and depth else []) or frames

    def imu_samples(self, message: Stamped) -> list[ImuSample]:
        stamp_ns = message.stamp_ns - self._offset_ns  # The tracker applies the offset itself.

        def convert(imu: Any) -> ImuSample | None:
            # A sensor that has an orientation never gets the filter's: their headings differ.
            if messages.has_orientation(imu) or message.topic in self._oriented:
                self._oriented.add(message.topic)
                sample = messages.imu_from(self._sites[message.topic], imu)
                sample.stamp_ns = stamp_ns
                return sample
            accel, gyro = messages.xyz(imu.linear_acceleration), messages.xyz(imu.angular_velocity)
            return self._filters[message.topic].update(stamp_ns, accel, gyro)

        return self._attempt(message, convert) if message.topic in self._sites else []

    def _attempt(self, message: Stamped, convert: Callable[[Any], Value | None]) -> list[Value]:
        self._tried[message.topic] += 1
        try:
            value = convert(deserialize(message.data, self._bag.topics[message.topic].type))
        except InputError as error:
            self._failed[message.topic] += 1
            self._reasons.setdefault(message.topic, error)
            return []
        return [] if value is None else [value]


def _nearest(near: Iterable[Stamped], topic: str | None, to: Stamped) -> Stamped | None:
    offsets = [(abs(m.stamp_ns - to.stamp_ns), m) for m in near if m.topic == topic]
    offset_ns, nearest = min(offsets, default=(0, None))
    return nearest if offset_ns <= TOLERANCE_NS else None
