"""A rig's topics as Frames and ImuSamples, in order of time."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import Imu

from vihand.bags import messages
from vihand.bags.records import header_stamp_ns
from vihand.devices.orientation import OrientationFilter
from vihand.devices.ros_topics import ROS_DRIVER
from vihand.errors import InputError
from vihand.rig.schema import Glove, Rig
from vihand.ros import qos
from vihand.ros.camera_input import Lens, image_from, image_type
from vihand.ros.feed import Feed
from vihand.ros.node import STEP_S, LoopNode
from vihand.ros.topics import camera_topics, site_topics
from vihand.samples import Frame, ImuSample
from vihand.sync.stream import Fault, Stream
from vihand.sync.synchroniser import GloveRound, Moment, Reading, Restart, Synchroniser, View
from vihand.sync.view_budget import ViewBudget

_SILENT_REPORTS_TO_LOG = 3

logger = logging.getLogger(__name__)


class Inputs:
    """Subscribes to a rig's cameras and one side's glove. Bad messages are counted and skipped."""

    def __init__(self, node: LoopNode, rig: Rig, side: str) -> None:
        self._node, self._read_ns = node, 0
        glove = next((glove for hand, glove in rig.gloves.items() if hand == side), None)
        imu_topics = site_topics(side, glove) if glove else {}
        self._sync = sync = Synchroniser(rig.cameras, imu_topics)
        self._lenses = {name: Lens(node, name, camera) for name, camera in rig.cameras.items()}
        self._filters = {site: OrientationFilter(site) for site in imu_topics}
        self._silent_reports: Counter[Feed] = Counter()
        self.budget = ViewBudget(list(rig.cameras))
        self._colors: dict[str, Feed] = {}
        self._depths: dict[str, Feed] = {}
        self._imus: dict[str, Feed] = {}
        for name, camera in rig.cameras.items():
            color, _, depth = camera_topics(name, camera)
            add = partial(sync.add_color, name)
            self._colors[name] = self._feed(camera, color, sync.color[name], add)
            if depth:
                add = partial(sync.add_depth, name)
                self._depths[name] = self._feed(camera, depth, sync.depth[name], add)
        for site, topic in imu_topics.items():
            self._imus[site] = self._feed(glove, topic, sync.imu[site], partial(sync.add_imu, site))

    def read(self) -> Iterator[list[Frame] | ImuSample | GloveRound | Restart]:
        """Wait briefly for messages, and give what is ready. A list is one moment's frames."""
        deadline_ns = self._sync.deadline_ns
        wait_s = STEP_S if deadline_ns is None else (deadline_ns - time.time_ns()) / 1e9
        self._node.receive(min(wait_s, STEP_S))
        self._read_ns = time.time_ns()
        for event in self._sync.take(self._read_ns):
            if isinstance(event, Reading):
                if sample := self._sample(event):
                    yield sample
            elif isinstance(event, Moment):
                if frames := self._frames(event):
                    yield frames
            else:
                yield event

    def is_live(self) -> bool:
        """As of the last `read`, so that a slow caller is not taken for silent streams."""
        feeds = (*self._colors.values(), *self._imus.values())
        return any(feed.stream.is_live(self._read_ns) for feed in feeds)

    def report(self) -> list[DiagnosticStatus]:
        """Depth, and some of a glove's sites, may be absent without that being a fault."""
        self._node.receive(0)  # Or a long step would make every stream look silent.
        now_ns = time.time_ns()
        for feed in (*self._colors.values(), *self._depths.values(), *self._imus.values()):
            feed.adapt()
        imus = [feed for feed in self._imus.values() if feed.stream.count] or self._imus.values()
        depths = [feed for feed in self._depths.values() if feed.stream.count]
        feeds = (*self._colors.values(), *depths, *imus)
        statuses = {feed: feed.status(now_ns) for feed in feeds}
        self._log_changes(statuses)
        self.budget.review(max((feed.rate_hz for feed in self._colors.values()), default=0))
        return list(statuses.values())

    def _log_changes(self, statuses: dict[Feed, DiagnosticStatus]) -> None:
        """One line for the streams that have gone, and one for those that are back."""
        gone, back = [], []
        for feed, status in statuses.items():
            if status.level == status.ERROR:
                self._silent_reports[feed] += 1
                if self._silent_reports[feed] == _SILENT_REPORTS_TO_LOG:
                    gone.append(feed)
            elif self._silent_reports.pop(feed, 0) >= _SILENT_REPORTS_TO_LOG:
                back.append(feed)
        if gone:
            names = ", ".join(feed.stream.name for feed in gone)
            logger.warning(f"Without {names}. {gone[0].topic}: {statuses[gone[0]].message}.")
        if back:
            logger.info(f"Now receiving {', '.join(feed.stream.name for feed in back)}.")

    def _feed(self, device: Any, topic: str, stream: Stream, add: Callable[..., None]) -> Feed:
        offset_ns = round(device.clock_offset_s * 1e9) if isinstance(device, Glove) else 0

        def deliver(data: bytes) -> None:
            add(header_stamp_ns(data) + offset_ns, data, time.time_ns())

        if isinstance(device, Glove):
            return Feed(self._node, Imu, topic, stream, deliver, qos.best_effort(qos.IMU_DEPTH))
        # With DDS's default buffers, as other packages' nodes have, most images need resending.
        profile = qos.reliable if device.driver == ROS_DRIVER else qos.best_effort
        return Feed(self._node, image_type(topic), topic, stream, deliver, profile(qos.IMAGE_DEPTH))

    def _sample(self, reading: Reading) -> ImuSample | None:
        try:
            return self._filters[reading.site].from_message(reading.item)
        except InputError as error:
            self._imus[reading.site].refuse(error)
            return None

    def _frames(self, moment: Moment) -> list[Frame]:
        chosen = self.budget.choose(moment.views)
        for camera in {view.camera for view in moment.views} - {view.camera for view in chosen}:
            self._colors[camera].stream.faults[Fault.LEFT_OUT] += 1
        return [frame for view in chosen if (frame := self._frame(view))]

    def _frame(self, view: View) -> Frame | None:
        lens, feed = self._lenses[view.camera], self._colors[view.camera]
        if lens.is_pending():
            return None
        try:
            color = image_from(feed.topic, view.color)
            rgb = messages.rgb_from(color)
            depth = self._depth(view, rgb.shape[:2])
            stamp_ns = messages.stamp_ns(color)
            return messages.frame_with(lens.intrinsics(), view.camera, stamp_ns, rgb, depth)
        except InputError as error:
            feed.refuse(error)
            return None

    def _depth(self, view: View, shape: tuple[int, ...]) -> Any:
        """Bad depth does not cost the colour image."""
        if view.depth is None:
            return None
        feed = self._depths[view.camera]
        try:
            depth = messages.depth_from(image_from(feed.topic, view.depth))
            if depth.shape != shape:
                raise InputError(f"Its shape {depth.shape} is not the colour image's. Align it.")
        except InputError as error:
            feed.refuse(error)
            return None
        return depth
