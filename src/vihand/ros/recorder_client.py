"""Calls the recorder's services, for those who have no `ros2` command."""

import time
from typing import Any

import rclpy
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.node import Node
from rclpy.parameter import Parameter
from std_srvs.srv import SetBool, Trigger

from vihand.errors import VihandError
from vihand.ros.node import client_node
from vihand.ros.recorder_graph import RECORDER

_FIND_WITHIN_S = 10


class RecorderClient:
    """Each call blocks, and gives the service's response: `success` and `message`."""

    def __init__(self, node: Node) -> None:
        self._node = node

    def trigger(self, name: str) -> Trigger.Response:
        """`name` is start, stop or status."""
        return self._call(Trigger, f"{RECORDER}/{name}")

    def mark(self, good: bool) -> SetBool.Response:
        return self._call(SetBool, f"{RECORDER}/mark", data=good)

    def set(self, **names: str) -> None:
        """`subject` and `gesture`, for the takes to come."""
        values = [Parameter(key, value=text).to_parameter_msg() for key, text in names.items()]
        service = "/recorder/set_parameters_atomically"
        self._call(SetParametersAtomically, service, parameters=values)

    def _call(self, service_type: Any, name: str, **fields: Any) -> Any:
        client: Any = self._node.create_client(service_type, name)
        try:
            deadline_s = time.monotonic() + _FIND_WITHIN_S
            while not client.service_is_ready():
                if time.monotonic() > deadline_s:
                    raise VihandError(
                        "No recorder was found. Launch the graph with takes:=FOLDER or "
                        "record:=BAG, and use the same ROS_DOMAIN_ID here."
                    )
                time.sleep(0.02)
            future = client.call_async(service_type.Request(**fields))
            while not future.done():  # No limit, since stopping waits for the disk.
                rclpy.spin_until_future_complete(self._node, future, timeout_sec=0.5)
                if not future.done() and not client.service_is_ready():
                    raise VihandError("The recorder has gone. See the graph's output.")
            return future.result()
        finally:
            self._node.destroy_client(client)


def ask(action: str, names: dict[str, str]) -> tuple[bool, str]:
    """One action of `vihand take`, from a process that has no node yet."""
    with client_node("take") as node:
        client = RecorderClient(node)
        if names:
            client.set(**names)
        is_mark = action in ("good", "bad")
        response = client.mark(action == "good") if is_mark else client.trigger(action)
        return response.success, response.message
