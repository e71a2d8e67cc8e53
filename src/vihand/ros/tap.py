"""Subscribes to topics of any type as they appear, and gives their messages undecoded."""

import logging
import time
from collections import Counter
from collections.abc import Iterable
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from vihand.bags import messages
from vihand.ros.message_class import message_class
from vihand.ros.node import LoopNode, LossCounter

# Each holds two seconds or more, for when the node is held up.
_IMAGE_DEPTH, _OTHER_DEPTH = 60, 2000

logger = logging.getLogger(__name__)


class Arrival(NamedTuple):
    topic: str
    message_type: str
    data: bytes
    arrival_ns: int  # When DDS received it, however long it then waited
    latched: bool


class Tap:
    def __init__(self, node: LoopNode, topics: Iterable[str]) -> None:
        self._node = node
        self._topics = list(dict.fromkeys(topics))
        self._subscriptions: dict[str, Any] = {}
        self._losses = {topic: LossCounter() for topic in self._topics}
        self._arrivals: list[Arrival] = []
        self._lost: Counter[str] = Counter()

    def drain(self) -> tuple[list[Arrival], Counter[str]]:
        """What the node has received since the last call, in order, and what DDS lost of it."""
        drained = sorted(self._arrivals, key=attrgetter("arrival_ns")), self._lost
        self._arrivals, self._lost = [], Counter()
        return drained

    def discover(self) -> None:
        for topic in self._topics:
            if topic not in self._subscriptions:
                self._match(topic)

    def adapt(self) -> None:
        """A publisher that comes later may offer less than those before it."""
        for topic in list(self._subscriptions):
            self._match(topic)

    def _match(self, topic: str) -> None:
        """Ask for the most that all of the topic's publishers offer, as `ros2 bag record` does."""
        if not (publishers := self._node.get_publishers_info_by_topic(topic)):
            return
        message_type, offers = publishers[0].topic_type, [p.qos_profile for p in publishers]
        is_image = message_type in (messages.IMAGE, messages.COMPRESSED_IMAGE)
        profile = QoSProfile(depth=_IMAGE_DEPTH if is_image else _OTHER_DEPTH)
        if any(offer.reliability == ReliabilityPolicy.BEST_EFFORT for offer in offers):
            profile.reliability = ReliabilityPolicy.BEST_EFFORT
        if latched := all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers):
            profile.durability = DurabilityPolicy.TRANSIENT_LOCAL
        if old := self._subscriptions.get(topic):
            if old.qos_profile == profile:
                return
            self._node.destroy_subscription(self._subscriptions.pop(topic))
        try:
            python_type = message_class(message_type)
        except (ImportError, AttributeError, ValueError):
            logger.warning(f"Not recording {topic}: its type, {message_type}, is not installed.")
            self._topics = [other for other in self._topics if other != topic]
            return
        receive = partial(self._on_message, topic, message_type, latched)
        self._subscriptions[topic] = self._node.subscribe(python_type, topic, receive, profile)

    def _on_message(
        self, topic: str, message_type: str, latched: bool, data: bytes, info: dict[str, Any]
    ) -> None:
        skipped = self._losses[topic].missed_before(info)
        # Each publisher numbers its own messages.
        if skipped and not latched and self._node.count_publishers(topic) == 1:
            self._lost[topic] += skipped
        arrival_ns = info.get("received_timestamp") or time.time_ns()
        self._arrivals.append(Arrival(topic, message_type, data, arrival_ns, latched))
