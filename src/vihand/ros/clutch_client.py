"""Calls the teleop nodes' service, for those who have no `ros2` command."""

from collections.abc import Sequence

import rclpy
from std_srvs.srv import SetBool

from vihand.bags.messages import hand_topic
from vihand.errors import VihandError
from vihand.ros.node import client_node
from vihand.ros.service_calls import call_each


def set_engaged(sides: Sequence[str], engaged: bool) -> str:
    """A line for each of `sides` that is running. For a process that has no node yet."""
    services = {side: hand_topic(side, "robot/engage") for side in sides}
    with client_node("clutch") as node:
        responses = call_each(
            {side: node.create_client(SetBool, name) for side, name in services.items()},
            SetBool.Request(data=engaged),
            lambda: rclpy.spin_once(node, timeout_sec=0.02),
        )
    if not responses:
        raise VihandError(
            f"Nothing answers on {' or '.join(services.values())}. Start `vihand launch teleop`, "
            "and check --side and ROS_DOMAIN_ID."
        )
    report = "\n".join(
        f"{side}: {response.message if response else 'no answer, so it may be engaged'}"
        for side, response in responses.items()
    )
    if not all(response and response.success for response in responses.values()):
        raise VihandError(report)
    return report
