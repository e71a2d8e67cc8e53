"""Listens to a rig's topics for a few seconds, for `vihand doctor`."""

import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rclpy.qos import ReliabilityPolicy
from sensor_msgs.msg import Imu

from vihand.bags.records import header_stamp_ns
from vihand.rig.schema import Rig
from vihand.ros import qos
from vihand.ros.camera_input import image_type
from vihand.ros.node import LoopNode, LossCounter
from vihand.ros.topics import camera_topics, site_topics

DISCOVERY_S = 5.0


class Offer(NamedTuple):
    node: str
    type: str
    qos: str


@dataclass
class Topic:
    name: str
    message_type: Any
    is_optional: bool = False
    offers: list[Offer] = field(default_factory=list)
    stamps_ns: list[int] = field(default_factory=list)
    delays_ms: list[float] = field(default_factory=list)
    size_bytes: int = 0
    lost: int = 0
    _losses: LossCounter = field(default_factory=LossCounter)

    @property
    def type(self) -> str:
        return f"sensor_msgs/msg/{self.message_type.__name__}"

    @property
    def is_image(self) -> bool:
        return self.message_type is not Imu

    def note(self, data: bytes, info: dict[str, Any]) -> None:
        if len(self.offers) == 1:
            self.lost += self._losses.missed_before(info)
        self.size_bytes = len(data)
        self.stamps_ns.append(header_stamp_ns(data))
        self.delays_ms.append((time.time_ns() - self.stamps_ns[-1]) / 1e6)


def survey(rig: Rig, seconds: float) -> list[Topic]:
    """Subscribes as the estimator does: reliably to images where that is offered."""
    topics = []
    for name, camera in rig.cameras.items():
        image, _, depth = camera_topics(name, camera)
        topics.append(Topic(image, image_type(image)))
        if depth:
            topics.append(Topic(depth, image_type(depth), not camera.options.get("depth_topic")))
    for side, glove in rig.gloves.items():
        is_guess = not glove.options.get("topics")
        topics += [Topic(name, Imu, is_guess) for name in site_topics(side, glove).values()]

    node = LoopNode("doctor")
    try:
        end_s = time.monotonic() + DISCOVERY_S
        while time.monotonic() < end_s and not all(node.count_publishers(t.name) for t in topics):
            time.sleep(0.1)
        for topic in topics:
            _subscribe(node, topic)
        end_s = time.monotonic() + seconds
        node.run(lambda: time.monotonic() > end_s)
    finally:
        node.destroy_node()
    for side, glove in rig.gloves.items():  # Any of a glove's sites may be absent, but not all.
        sites = [topic for topic in topics if topic.name in site_topics(side, glove).values()]
        sites[0].is_optional &= any(topic.offers for topic in sites)
    return topics


def _subscribe(node: LoopNode, topic: Topic) -> None:
    for publisher in node.get_publishers_info_by_topic(topic.name):
        is_reliable = publisher.qos_profile.reliability == ReliabilityPolicy.RELIABLE
        reliability = "reliably" if is_reliable else "as best effort"
        topic.offers.append(Offer(publisher.node_name, publisher.topic_type, reliability))
    if all(offer.type == topic.type for offer in topic.offers):
        resends = topic.is_image and all(offer.qos == "reliably" for offer in topic.offers)
        depth = qos.IMAGE_DEPTH if topic.is_image else qos.IMU_DEPTH
        profile = qos.reliable(depth) if resends else qos.best_effort(depth)
        node.subscribe(topic.message_type, topic.name, topic.note, profile)
