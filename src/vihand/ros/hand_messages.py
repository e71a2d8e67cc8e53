"""A HandPose as serialised ROS messages."""

from functools import cached_property

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped
from numba import njit
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import ColorRGBA

from vihand.bags.messages import joint_frame
from vihand.geometry.rotations import multiply, quat_from_matrix, rotate
from vihand.hand.pose import HandPose
from vihand.hand.skeleton import ANGLE_NAMES, JOINT_NAMES, PARENTS
from vihand.ros.template import (
    BLANK,
    Template,
    blank_header,
    blank_pose,
    joint_state_template,
    mesh_template,
    tf_template,
)

KEYPOINT_FIELDS = ("x", "y", "z", "sigma")
_SKIN = ColorRGBA(r=0.77, g=0.82, b=0.89, a=1.0)


class HandMessages:
    """For the poses of one hand in one frame. With no `tf_parent`, the wrist has none in TF."""

    def __init__(self, side: str, frame_id: str, faces: np.ndarray, tf_parent: str | None) -> None:
        self._side, self._header = side, blank_header(frame_id)
        self._corners = faces.ravel()
        self._tf_parent, self._first_link = tf_parent, 0 if tf_parent else 1

    def joint_states(self, pose: HandPose) -> bytes:
        return self._joint_states.fill(pose.stamp_ns, pose.angles_rad)

    def wrist(self, pose: HandPose) -> bytes:
        numbers = pose.joints[0], quat_from_matrix(pose.rotations[0]), pose.wrist_covariance.ravel()
        return self._wrist.fill(pose.stamp_ns, np.concatenate(numbers))

    def keypoints(self, pose: HandPose) -> bytes:
        return self._keypoints.fill(pose.stamp_ns, np.column_stack((pose.joints, pose.sigma_m)))

    def mesh(self, pose: HandPose) -> bytes:
        return self._mesh.fill(pose.stamp_ns, pose.vertices.take(self._corners, axis=0))

    def tf(self, pose: HandPose) -> bytes:
        links = links_to_parents(pose.joints, pose.rotations)
        return self._tf.fill(pose.stamp_ns, links[self._first_link :])

    @cached_property
    def _joint_states(self) -> Template:
        names = [joint_frame(self._side, name) for name in ANGLE_NAMES]
        return joint_state_template(names, self._header.frame_id)

    @cached_property
    def _wrist(self) -> Template:
        message = PoseWithCovarianceStamped(header=self._header)
        message.pose.pose = blank_pose()
        message.pose.covariance = [BLANK] * 36
        return Template(message, "geometry_msgs/msg/PoseWithCovarianceStamped")

    @cached_property
    def _keypoints(self) -> Template:
        points = np.full((len(JOINT_NAMES), len(KEYPOINT_FIELDS)), BLANK, np.float32)
        fields = [
            PointField(name=name, offset=i * points.itemsize, datatype=PointField.FLOAT32, count=1)
            for i, name in enumerate(KEYPOINT_FIELDS)
        ]
        message = PointCloud2(
            header=self._header,
            height=1,
            width=len(points),
            fields=fields,
            point_step=points[0].nbytes,
            row_step=points.nbytes,
            data=points.tobytes(),
            is_dense=True,
        )
        return Template(message, "sensor_msgs/msg/PointCloud2", np.float32)

    @cached_property
    def _mesh(self) -> Template:
        return mesh_template(self._header.frame_id, f"{self._side}_hand", _SKIN, len(self._corners))

    @cached_property
    def _tf(self) -> Template:
        frames = [joint_frame(self._side, name) for name in JOINT_NAMES]
        parents = [frames[parent] if parent >= 0 else self._tf_parent or "" for parent in PARENTS]
        return tf_template(list(zip(parents, frames))[self._first_link :])


@njit(cache=True)
def links_to_parents(joints_m: np.ndarray, rotations: np.ndarray) -> np.ndarray:
    """Each joint's position and quaternion (21, 7) in its parent's frame."""
    links = np.empty((len(PARENTS), 7))
    for joint, parent in enumerate(PARENTS):
        position_m, R = joints_m[joint].copy(), rotations[joint].copy()
        if parent >= 0:
            position_m = rotate(rotations[parent].T, position_m - joints_m[parent])
            R = multiply(rotations[parent].T, R)
        quat_xyzw = quat_from_matrix(R)
        for i in range(7):
            links[joint, i] = position_m[i] if i < 3 else quat_xyzw[i - 3]
    return links
