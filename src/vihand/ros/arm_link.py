"""The topics of an arm: the wrist's target out, and its pose and the static frames in."""

import time
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped

from vihand.bags.messages import TF_STATIC_TOPIC, hand_topic
from vihand.geometry.rotations import quat_from_matrix
from vihand.retarget.profile import WristLimits
from vihand.retarget.wrist_target import WristTarget
from vihand.ros import qos
from vihand.ros.arm_follower import POSE, ArmFollower
from vihand.ros.node import LoopNode
from vihand.ros.template import Template, blank_header, blank_pose
from vihand.ros.tf_type import tf_message_type


class ArmLink:
    def __init__(
        self, node: LoopNode, side: str, limits: WristLimits, frame: str, pose_topic: str
    ) -> None:
        self.follower = ArmFollower(side, limits, frame, pose_topic)
        topic = hand_topic(side, "robot/wrist_target")
        self._publisher = node.create_publisher(PoseStamped, topic, qos.reliable(1))
        self._template = Template(PoseStamped(header=blank_header(frame), pose=blank_pose()), POSE)
        node.subscribe(tf_message_type(), TF_STATIC_TOPIC, self._on_links, qos.latched(100))
        if pose_topic:
            node.subscribe(PoseStamped, pose_topic, self._on_arm, qos.best_effort(1))
        WristTarget(limits).follow(0, np.zeros(3), np.eye(3), 0.0)  # These two load the kernels.
        self._message(0, np.zeros(3), np.eye(3))

    def send(self, stamp_ns: int, frame_id: str, joints_m: np.ndarray, step_s: float) -> None:
        """Call it only while engaged, and while a camera sees the hand."""
        if target := self.follower.follow(time.time_ns(), stamp_ns, frame_id, joints_m, step_s):
            self._publisher.publish(self._message(stamp_ns, *target))

    def _message(self, stamp_ns: int, position_m: np.ndarray, R: np.ndarray) -> bytes:
        return self._template.fill(stamp_ns, np.concatenate([position_m, quat_from_matrix(R)]))

    def _on_links(self, data: bytes, _: Any) -> None:
        self.follower.add_links(data)

    def _on_arm(self, data: bytes, _: Any) -> None:
        self.follower.measure(time.time_ns(), data)
