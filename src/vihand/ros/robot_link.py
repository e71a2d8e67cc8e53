"""The topics of a robot's driver: commands out, and its measured state in."""

import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, Header
from trajectory_msgs.msg import JointTrajectory

from vihand.bags.records import deserialize
from vihand.errors import InputError
from vihand.retarget.channels import Channels
from vihand.retarget.clutch import MAX_STEP_S, STATE_QUIET_S
from vihand.retarget.robot import Robot
from vihand.ros import qos
from vihand.ros.node import LoopNode
from vihand.ros.template import BLANK, Template, joint_state_template

_JOINT_STATE = "sensor_msgs/msg/JointState"


def _trajectory(names: list[str]) -> Template:
    """Its stamp is zero, which means now: a controller refuses one that has ended already."""
    due = Duration(nanosec=round(MAX_STEP_S * 1e9))
    unused = dict.fromkeys(("velocities", "accelerations", "effort"), np.empty(0))
    point = SimpleNamespace(positions=np.full(len(names), BLANK), time_from_start=due, **unused)
    message = SimpleNamespace(header=Header(), joint_names=names, points=[point])
    return Template(message, "trajectory_msgs/msg/JointTrajectory")


def _array(names: list[str]) -> Template:
    return Template(Float64MultiArray(data=[BLANK] * len(names)), "std_msgs/msg/Float64MultiArray")


_MESSAGES = {
    "jointstate": (JointState, joint_state_template),
    "jointtrajectory": (JointTrajectory, _trajectory),
    "float64multiarray": (Float64MultiArray, _array),
}


class RobotLink:
    """`on_state` gets the time and the joints' measured positions."""

    def __init__(
        self, node: LoopNode, robot: Robot, on_state: Callable[[int, np.ndarray], None]
    ) -> None:
        self._outputs = []
        for output in robot.profile.outputs:
            channels = Channels(robot, output)
            message_type, template = _MESSAGES[output.type]
            # With a depth of one, a link that recovers delivers no backlog of old commands.
            publisher = node.create_publisher(message_type, channels.topic, qos.reliable(1))
            self._outputs.append((publisher, template(channels.names), channels))
        self._state, self._on_state = Channels.of_state(robot), on_state
        self._measured_ns, self._refusal = 0, ""
        node.subscribe(JointState, self._state.topic, self._on_message, qos.best_effort(10))

    def send(self, stamp_ns: int, joints: np.ndarray) -> None:
        for publisher, template, channels in self._outputs:
            publisher.publish(template.fill(stamp_ns, channels.values(joints)))

    def problem(self) -> str | None:
        """Why the robot's state is unknown, if it is."""
        if time.time_ns() - self._measured_ns < STATE_QUIET_S * 1e9:
            return None
        return f"{self._state.topic}: {self._refusal or 'nothing comes'}"

    def _on_message(self, data: bytes, _: Any) -> None:
        try:
            message = deserialize(data, _JOINT_STATE)
            joints = self._state.joints(message.name, message.position.tolist())
        except InputError as error:  # As for an arm that shares the topic
            self._refusal = str(error)
            return
        self._measured_ns, self._refusal = time.time_ns(), ""
        self._on_state(self._measured_ns, joints)
