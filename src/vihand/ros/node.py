"""What every vihand node has: one thread that takes a step at a time, and a report each second."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import QoSProfile

from vihand.bags.messages import DIAGNOSTICS_TOPIC
from vihand.devices.shortcuts import resolve_rig
from vihand.rig import Rig
from vihand.ros import dds, qos
from vihand.ros.install import stop_signals_held
from vihand.ros.memory import heartbeat

STEP_S = 0.1  # No step blocks for longer, so that a node stops promptly.
REPORT_S = 1.0

Value = TypeVar("Value", str, int, float, bool)


@contextmanager
def starting_ros(arguments: list[str] | None = None) -> Iterator[None]:
    """Create the first node inside this. Signals wait, so that no profile file is left."""
    with stop_signals_held(), dds.configured(rclpy.get_rmw_implementation_identifier()):
        rclpy.init(args=arguments, signal_handler_options=rclpy.SignalHandlerOptions.NO)
        yield


@contextmanager
def client_node(name: str) -> Iterator[Node]:
    """For a command that calls a service and ends, in a process that has no node yet."""
    with starting_ros(["--ros-args", "--disable-external-lib-logs"]):
        node = rclpy.create_node(name, start_parameter_services=False)
    try:
        yield node
    finally:
        node.destroy_node()
        rclpy.shutdown()


class LossCounter:
    """Tells from DDS's numbering how many of one publisher's messages never came."""

    def __init__(self) -> None:
        self._sequence = 0

    def missed_before(self, info: Mapping[str, Any]) -> int:
        previous, self._sequence = self._sequence, info.get("publication_sequence_number") or 0
        return max(0, self._sequence - previous - 1) if previous else 0


class LoopNode(Node):
    """Subclasses define `step`, and may define `report` and `close`. rclpy's timers do not run."""

    def __init__(self, name: str) -> None:
        if rclpy.ok():
            super().__init__(name)
        else:  # The process is this node's, and so is its log.
            with starting_ros():
                super().__init__(name)
            logging.getLogger("vihand").addHandler(_ToRosLog(self.get_logger()))
            logging.getLogger("vihand").setLevel(logging.INFO)
        self.finished = False
        self._diagnostics = self.create_publisher(
            DiagnosticArray, DIAGNOSTICS_TOPIC, qos.reliable(10)
        )

    def step(self) -> None:
        self.receive(STEP_S)

    def report(self) -> list[DiagnosticStatus]:
        return []

    def close(self) -> None:
        pass

    def run(self, should_stop: Callable[[], bool]) -> None:
        report_at_s = time.monotonic() + REPORT_S
        heartbeat()
        while not (self.finished or should_stop()):
            self.step()
            if time.monotonic() >= report_at_s:
                report_at_s = time.monotonic() + REPORT_S
                heartbeat()
                if statuses := self.report():
                    message = DiagnosticArray(status=statuses)
                    message.header.stamp = self.get_clock().now().to_msg()
                    self._diagnostics.publish(message)

    def parameter(self, name: str, default: Value) -> Value:
        return self.declare_parameter(name, default, ParameterDescriptor(read_only=True)).value

    def rig(self) -> Rig:
        """From the parameter `rig`: a rig file, `demo`, or a whole rig as JSON."""
        text = self.parameter("rig", "")
        return Rig.model_validate_json(text) if text.startswith("{") else resolve_rig(text)

    def subscribe(
        self,
        message_type: Any,
        topic: str,
        callback: Callable[[Any, Any], None],
        profile: QoSProfile,
        raw: bool = True,
    ) -> Any:
        """`callback` gets the message, as bytes if `raw`, and rclpy's information about it."""
        return self.create_subscription(message_type, topic, callback, profile, raw=raw)

    def receive(self, timeout_s: float) -> None:
        """Wait for a message, then deliver all that have arrived, and answer a service.

        rclpy's executors hand over one message per wait, at four times the cost, and so cannot
        tell a node whether a newer frame is waiting.
        """
        subscriptions, services = list(self.subscriptions), list(self.services)
        context: Any = self.context.handle
        wait_set = rclpy_implementation.WaitSet(
            len(subscriptions), 0, 0, 0, len(services), 0, context
        )
        for subscription in subscriptions:
            wait_set.add_subscription(subscription.handle)
        for service in services:
            wait_set.add_service(service.handle)
        wait_set.wait(max(0, round(timeout_s * 1e9)))
        for index, subscription in enumerate(subscriptions):
            if wait_set.is_ready("subscription", index):
                _deliver(subscription)
        if wait_set.get_ready_entities("service"):
            rclpy.spin_once(self, timeout_sec=0)

    def status(
        self,
        name: str,
        hardware_id: str,
        problems: list[str],
        figures: Mapping[str, float],
        broken: bool = False,
    ) -> DiagnosticStatus:
        level = DiagnosticStatus.WARN if problems else DiagnosticStatus.OK
        return DiagnosticStatus(
            level=DiagnosticStatus.ERROR if broken else level,
            name=f"{self.get_name()}: {name}",
            hardware_id=hardware_id,
            message="; ".join(problems) or "OK",
            values=[KeyValue(key=key, value=str(round(x, 2))) for key, x in figures.items()],
        )


def _deliver(subscription: Any) -> None:
    for _ in range(subscription.qos_profile.depth):
        taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
        if taken is None:
            return
        subscription.callback(*taken)


class _ToRosLog(logging.Handler):
    def __init__(self, ros_logger: Any) -> None:
        super().__init__()
        self._ros_logger = ros_logger

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy ties a severity to each line of source that logs.
        if record.levelno >= logging.ERROR:
            self._ros_logger.error(record.getMessage())
        elif record.levelno >= logging.WARNING:
            self._ros_logger.warning(record.getMessage())
        else:
            self._ros_logger.info(record.getMessage())
