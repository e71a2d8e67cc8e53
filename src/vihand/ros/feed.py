"""One topic that a node depends on: its subscription, and why nothing comes when nothing does."""

import logging
import time
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import ReliabilityPolicy

from vihand.errors import InputError
from vihand.ros import qos
from vihand.ros.node import LoopNode, LossCounter
from vihand.sync.health import HealthCheck
from vihand.sync.stream import Fault, Stream

logger = logging.getLogger(__name__)


class Feed:
    """Delivers serialised messages. A reliable one turns best effort if its publisher is."""

    def __init__(
        self,
        node: LoopNode,
        message_type: Any,
        topic: str,
        stream: Stream,
        deliver: Callable[[bytes], None],
        profile: Any,
    ) -> None:
        self.stream = stream
        self._node, self._deliver = node, deliver
        self._subscription = node.subscribe(message_type, topic, self._on_message, profile)
        self.topic = self._subscription.topic_name  # After remapping
        self._check = HealthCheck(stream, time.time_ns())
        self.rate_hz = 0.0  # As of the last status
        self._losses = LossCounter()
        self._mismatch: str | None = None
        self._refusal: str | None = None
        self._told_of_refusal = False

    def refuse(self, error: InputError) -> None:
        """Count a message as invalid. The log gets the first reason, and diagnostics the latest."""
        self.stream.faults[Fault.INVALID] += 1
        self._refusal = str(error)
        if not self._told_of_refusal:
            self._told_of_refusal = True
            logger.warning(f"Skipping bad messages on {self.topic}. {error}")

    def adapt(self) -> None:
        """Call now and then: DDS says nothing when a subscription matches no publisher."""
        profile = self._subscription.qos_profile
        if profile.reliability == ReliabilityPolicy.BEST_EFFORT:
            return
        for publisher in self._node.get_publishers_info_by_topic(self.topic):
            if publisher.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT:
                self._mismatch = "QoS mismatch: the publisher is best effort, so now this is too"
                logger.info(f"{self.topic}: {self._mismatch}.")
                old = self._subscription
                self._subscription = self._node.subscribe(
                    old.msg_type, old.topic, self._on_message, qos.best_effort(profile.depth)
                )
                self._node.destroy_subscription(old)
                return

    def status(self, now_ns: int) -> DiagnosticStatus:
        health = self._check(now_ns)
        self.rate_hz = health.figures["rate_hz"]
        if health.silent:
            health.problems.append(self._cause_of_silence())
        health.problems += filter(None, [self._refusal])
        self._refusal = None
        status = self._node.status(
            self.stream.name, self.topic, health.problems, health.figures, health.silent
        )
        if self._mismatch:
            status.message += f"; {self._mismatch}"
        return status

    def _on_message(self, data: bytes, info: dict[str, Any]) -> None:
        self.stream.faults[Fault.LOST] += self._losses.missed_before(info)
        self._deliver(data)

    def _cause_of_silence(self) -> str:
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        if not publishers:
            return "nothing publishes it"
        wanted = self._subscription.msg_type.__name__
        if not any(publisher.topic_type.endswith(f"/{wanted}") for publisher in publishers):
            return f"it is published as {publishers[0].topic_type}, not as {wanted}"
        return f"{publishers[0].node_name} offers it, but sends nothing"
