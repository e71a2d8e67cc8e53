"""Messages of fixed shape, filled in as bytes.

Building a mesh from Point objects takes 8 ms, and writing its numbers into a serialised copy takes
a fiftieth of that. The copy is made once, with marks wherever a stamp or a number goes.
"""

from array import array
from types import SimpleNamespace
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import Point, Pose, Quaternion, Transform, TransformStamped, Vector3
from sensor_msgs.msg import JointState
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker

from vihand.bags.messages import TF_MESSAGE
from vihand.bags.records import typestore
from vihand.devices.imu_wire import ENCAPSULATION_BYTES

BLANK = 1234.5677490234375  # Exact in float32 too
_BLANK_SEC = 0x7E57AB1E
_MESH_LIFETIME = Duration(nanosec=500_000_000)  # RViz must not go on showing a lost hand.


def blank_header(frame_id: str) -> Header:
    return Header(stamp=Time(sec=_BLANK_SEC), frame_id=frame_id)


def blank_pose() -> Pose:
    position = Point(x=BLANK, y=BLANK, z=BLANK)
    return Pose(position=position, orientation=Quaternion(x=BLANK, y=BLANK, z=BLANK, w=BLANK))


class Template:
    def __init__(self, message: Any, message_type: str, dtype: type = np.float64) -> None:
        # rclpy's serialiser leaves stray memory in the padding and after the end.
        self._buffer = bytearray(typestore().serialize_cdr(_for_rosbags(message), message_type))
        self._words, self._numbers = self._view(np.int32), self._view(dtype)
        self._secs = np.flatnonzero(self._words == _BLANK_SEC)
        blanks = np.flatnonzero(self._numbers == BLANK)
        is_one_run = blanks[-1] - blanks[0] + 1 == len(blanks)
        self._blanks = slice(blanks[0], blanks[-1] + 1) if is_one_run else blanks

    def fill(self, stamp_ns: int, numbers: np.ndarray) -> bytes:
        """`numbers` go into the blanks in the order of the message's fields."""
        self._words[self._secs], self._words[self._secs + 1] = divmod(stamp_ns, 1_000_000_000)
        self._numbers[self._blanks] = numbers.ravel()
        return bytes(self._buffer)

    def _view(self, dtype: type) -> np.ndarray:
        count = (len(self._buffer) - ENCAPSULATION_BYTES) // np.dtype(dtype).itemsize
        return np.frombuffer(self._buffer, dtype, count, ENCAPSULATION_BYTES)


def joint_state_template(names: list[str], frame_id: str = "") -> Template:
    message = JointState(header=blank_header(frame_id), name=names, position=[BLANK] * len(names))
    return Template(message, "sensor_msgs/msg/JointState")


def tf_template(links: list[tuple[str, str]]) -> Template:
    """For each parent and child, a position and a quaternion."""
    translation = Vector3(x=BLANK, y=BLANK, z=BLANK)
    blank = Transform(translation=translation, rotation=blank_pose().orientation)
    transforms = [
        TransformStamped(header=blank_header(parent), child_frame_id=child, transform=blank)
        for parent, child in links
    ]
    return Template(SimpleNamespace(transforms=transforms), TF_MESSAGE)


def mesh_template(frame_id: str, name: str, color: ColorRGBA, corners: int) -> Template:
    message = Marker(
        header=blank_header(frame_id),
        ns=name,
        type=Marker.TRIANGLE_LIST,
        scale=Vector3(x=1.0, y=1.0, z=1.0),
        color=color,
        lifetime=_MESH_LIFETIME,
        points=[blank_pose().position] * corners,
    )
    return Template(message, "visualization_msgs/msg/Marker")


def _for_rosbags(value: Any) -> Any:
    """rosbags reads fields by name, and wants numpy's arrays where rclpy has Python's."""
    if not hasattr(value, "get_fields_and_field_types"):
        return np.asarray(value) if isinstance(value, array) else value
    names = value.get_fields_and_field_types()
    return SimpleNamespace(**{name: _for_rosbags(getattr(value, name)) for name in names})
