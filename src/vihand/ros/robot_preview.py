"""Shows a robot beside the human's hand. Nothing is built unless someone subscribes."""

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker

from vihand.bags.messages import hand_topic
from vihand.hand.skeleton import wrist_rotation
from vihand.retarget.figure import Figure
from vihand.retarget.robot import Robot
from vihand.ros import qos
from vihand.ros.node import LoopNode
from vihand.ros.template import Template, joint_state_template, mesh_template
from vihand.ros.topics import ROBOT_BESIDE_M

_MESH_PERIOD_NS = 28_000_000
_ENGAGED = ColorRGBA(r=0.33, g=0.84, b=0.55, a=1.0)
_DISENGAGED = ColorRGBA(r=1.0, g=0.77, b=0.24, a=1.0)


class RobotPreview:
    def __init__(self, node: LoopNode, robot: Robot, side: str) -> None:
        self._side, self._motors, self._figure = side, robot.motors, Figure(robot)
        self._joint_states, self._mesh = (
            node.create_publisher(message_type, hand_topic(side, name), qos.reliable(2))
            for message_type, name in ((JointState, "robot/joint_states"), (Marker, "robot/mesh"))
        )
        self._positions = joint_state_template(robot.motors.joint_names)
        self._meshes: dict[tuple[str, bool], Template] = {}
        self._drawn_ns = 0

    def show(
        self, stamp_ns: int, frame_id: str, joints_m: np.ndarray, motors: np.ndarray, engaged: bool
    ) -> None:
        if self._joint_states.get_subscription_count():
            positions = self._motors.joint_positions(motors)
            self._joint_states.publish(self._positions.fill(stamp_ns, positions))
        if (
            abs(stamp_ns - self._drawn_ns) < _MESH_PERIOD_NS
            or not self._mesh.get_subscription_count()
        ):
            return
        self._drawn_ns = stamp_ns
        R_world_wrist = wrist_rotation(joints_m, self._side)
        corners_m = self._figure.corners_m(motors) @ R_world_wrist.T + joints_m[0] + ROBOT_BESIDE_M
        if (key := (frame_id, engaged)) not in self._meshes:
            name, color = f"{self._side}_robot", _ENGAGED if engaged else _DISENGAGED
            self._meshes[key] = mesh_template(frame_id, name, color, len(corners_m))
        self._mesh.publish(self._meshes[key].fill(stamp_ns, corners_m))
