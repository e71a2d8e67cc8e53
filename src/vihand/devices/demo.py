"""A bag that plays as live devices would, over and over: the demo rig.

The place in the bag follows from the wall clock alone, so cameras and gloves in separate processes
stay in step.
"""

import time
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, ClassVar, Generic

from vihand.bags import messages
from vihand.bags.records import RawMessage, deserialize, header_stamp_ns
from vihand.bags.storage import BagStorage
from vihand.devices.driver import CameraDriver, DriverOptions, ExistingPath, GloveDriver, Sample
from vihand.devices.orientation import OrientationFilter
from vihand.devices.pacing import wait_until
from vihand.errors import InputError
from vihand.resources import resource_path
from vihand.rig.schema import Camera, Glove, Placement, Rig
from vihand.samples import SIDES, SITES, Frame, ImuSample

MAX_LATENESS_NS = 200_000_000  # A live device would have dropped what is older.
IMU_BATCH_NS = 2_000_000


class BagLoop:
    """A bag with vihand's topic names (the shipped one by default), repeated since the epoch."""

    def __init__(self, path: str | Path | None = None) -> None:
        self.bag = bag = BagStorage(path or resource_path("rosbags/demo"))
        self.color_topics = {
            camera: topic
            for topic in sorted(bag.topics)
            if messages.color_topic(camera := topic.split("/")[1])
            == topic.removesuffix(messages.COMPRESSED_SUFFIX)
        }
        self.sides: list[Any] = [side for side in SIDES if self.imu_topics(side)]
        steps = max((topic.count for topic in bag.topics.values()), default=0) - 1
        if steps < 1 or bag.end_ns == bag.start_ns:
            raise InputError(f"{bag.path} is too short to play. Choose another bag.")
        self.period_ns = (bag.end_ns - bag.start_ns) * (steps + 1) // steps

    def bag_stamp_ns(self, stamp_ns: Any) -> Any:
        """The stamp that a live sample, or an array of them, had in the bag."""
        return self.bag.start_ns + stamp_ns % self.period_ns

    def imu_topics(self, side: str) -> dict[str, str]:
        named = {messages.imu_topic(side, site): site for site in SITES}
        return {topic: site for topic, site in named.items() if topic in self.bag.topics}

    def laps(self, topics: Collection[str]) -> Iterator[tuple[int, Iterator[RawMessage]]]:
        """For ever: what to add to the bag's times, and the messages from its start."""
        lap = 0
        while True:
            lap = max(lap + 1, time.time_ns() // self.period_ns)
            yield lap * self.period_ns - self.bag.start_ns, self.bag.messages(topics)

    def decode(self, message: RawMessage) -> Any:
        return deserialize(message.data, self.bag.topics[message.topic].type)


def demo_rig(bag: str | Path | None = None) -> Rig:
    """The bag's cameras and gloves, with the world frame and camera poses of its /tf_static."""
    loop = BagLoop(bag)
    options = {"bag": str(Path(bag).absolute())} if bag else {}
    rig = Rig(
        cameras={name: Camera(driver="demo", options=options) for name in loop.color_topics},
        gloves={side: Glove(driver="demo", options=options) for side in loop.sides},
    )
    cameras = {messages.optical_frame(name): camera for name, camera in rig.cameras.items()}
    for message in loop.bag.messages([messages.TF_STATIC_TOPIC]):
        for link in loop.decode(message).transforms:
            if link.child_frame_id in cameras:
                rig.world_frame = link.header.frame_id
                cameras[link.child_frame_id].pose = Placement(
                    position_m=messages.xyz(link.transform.translation),
                    quat_xyzw=messages.xyzw(link.transform.rotation),
                )
    return rig


class DemoOptions(DriverOptions):
    shortcut: ClassVar = "bag"

    bag: ExistingPath | None = None


class _Schedule(Generic[Sample]):
    """Releases batches at their time. Each is made beforehand, so that it leaves without delay."""

    def __init__(self, batches: Iterable[tuple[int, Callable[[], list[Sample]]]]) -> None:
        self._batches: Iterator[tuple[int, Callable[[], list[Sample]]]] = iter(batches)
        self._due_ns = 0
        self._samples: list[Sample] = []

    def read(self, timeout_s: float) -> list[Sample]:
        while not self._samples or self._is_stale():
            self._due_ns, make = next(self._batches)
            self._samples = [] if self._is_stale() else make()
            if not self._samples and not self._is_stale():
                break
        if not wait_until(self._due_ns, timeout_s):
            return []
        samples, self._samples = self._samples, []
        return samples

    def _is_stale(self) -> bool:
        return time.time_ns() - self._due_ns > MAX_LATENESS_NS


class DemoCamera(CameraDriver):
    """Plays the bag's camera of the same name, or else its first."""

    Options = DemoOptions

    def open(self) -> None:
        loop = BagLoop(self.options.bag)
        if not loop.color_topics:
            raise InputError(f"{loop.bag.path} has no {messages.color_topic('<camera>')} topic.")
        source = self.name if self.name in loop.color_topics else next(iter(loop.color_topics))
        self._schedule = _Schedule(self._frames(loop, source))

    def read(self, timeout_s: float) -> list[Frame]:
        return self._schedule.read(timeout_s)

    def close(self) -> None:
        pass

    def _frames(self, loop: BagLoop, source: str) -> Iterator[tuple[int, Any]]:
        color, info = loop.color_topics[source], messages.camera_info_topic(source)
        depths = [t for t in loop.bag.topics if t.startswith(messages.depth_topic(source))][:1]
        first_info = next(loop.bag.messages([info]), None)
        lens = messages.intrinsics_from(loop.decode(first_info)) if first_info else None

        def make(shift_ns: int, parts: dict[str, RawMessage]) -> list[Frame]:
            image = loop.decode(parts[color])
            depth = messages.depth_from(loop.decode(parts[depths[0]])) if len(parts) > 1 else None
            stamp_ns = messages.stamp_ns(image) + shift_ns
            return [self.frame(stamp_ns, messages.rgb_from(image), depth, lens)]

        for shift_ns, lap in loop.laps([color, *depths]):
            for _, group in groupby(lap, lambda message: header_stamp_ns(message.data)):
                parts = {message.topic: message for message in group}
                if color in parts:
                    yield parts[color].log_ns + shift_ns, partial(make, shift_ns, parts)


class DemoGlove(GloveDriver):
    Options = DemoOptions

    def open(self) -> None:
        loop = BagLoop(self.options.bag)
        if self.side not in loop.sides:
            raise InputError(f"{loop.bag.path} has no {self.side} glove. Choose the other side.")
        self._schedule = _Schedule(self._samples(loop))

    def read(self, timeout_s: float) -> list[ImuSample]:
        return self._schedule.read(timeout_s)

    def close(self) -> None:
        pass

    def _samples(self, loop: BagLoop) -> Iterator[tuple[int, Any]]:
        filters = {t: OrientationFilter(site) for t, site in loop.imu_topics(self.side).items()}

        def make(shift_ns: int, batch: list[RawMessage]) -> list[ImuSample]:
            read = [filters[message.topic].from_message(message.data) for message in batch]
            samples = [sample for sample in read if sample]
            for sample in samples:
                sample.stamp_ns += shift_ns
            return samples

        for shift_ns, lap in loop.laps(filters):
            for _, group in groupby(lap, lambda message: message.log_ns // IMU_BATCH_NS):
                batch = list(group)
                yield batch[-1].log_ns + shift_ns, partial(make, shift_ns, batch)
