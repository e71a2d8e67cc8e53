"""One camera, published as realsense-ros would publish it."""

import time

import numpy as np
from sensor_msgs.msg import CameraInfo, Image

from vihand.bags import messages, serialize
from vihand.devices.registry import camera_driver
from vihand.errors import check_choice
from vihand.geometry.transforms import unit
from vihand.ros import qos
from vihand.ros.device_node import DeviceNode
from vihand.ros.template import tf_template
from vihand.ros.tf_type import tf_message_type
from vihand.ros.topics import world_frame
from vihand.samples import Frame


class CameraNode(DeviceNode[Frame]):
    def __init__(self) -> None:
        super().__init__("camera")
        rig = self.rig()
        name = self.parameter("camera", next(iter(rig.cameras), ""))
        check_choice("camera", name, rig.cameras)
        # Intrinsics and depth go first, so that they are there when their colour image arrives.
        self._info, self._depth, self._color = (
            self.create_publisher(message_type, topic, qos.reliable(qos.IMAGE_DEPTH))
            for message_type, topic in (
                (CameraInfo, messages.camera_info_topic(name)),
                (Image, messages.depth_topic(name)),
                (Image, messages.color_topic(name)),
            )
        )
        if (pose := rig.cameras[name].pose) and world_frame(rig) != messages.optical_frame(name):
            link = tf_template([(world_frame(rig), messages.optical_frame(name))])
            tf = self.create_publisher(tf_message_type(), messages.TF_STATIC_TOPIC, qos.latched())
            quat_xyzw = unit(np.array(pose.quat_xyzw))  # tf2 refuses some that a rig file allows.
            tf.publish(link.fill(time.time_ns(), np.concatenate([pose.position_m, quat_xyzw])))
        self.start(camera_driver(name, rig.cameras[name]), f"the camera `{name}`")

    def publish(self, sample: Frame) -> None:
        self._info.publish(bytes(serialize.camera_info(sample)))
        if sample.depth is not None and self._depth.get_subscription_count():
            self._depth.publish(bytes(serialize.depth_image(sample)))
        if self._color.get_subscription_count():
            self._color.publish(bytes(serialize.color_image(sample)))


NODE = CameraNode
