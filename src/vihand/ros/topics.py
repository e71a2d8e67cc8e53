"""Where a rig's devices publish, and in which frame its hands are. Imports no ROS."""

from vihand.devices.registry import driver_options
from vihand.devices.ros_topics import ROS_DRIVER, RosCameraOptions, RosGloveOptions
from vihand.rig.schema import Camera, Glove, Rig

ROBOT_BESIDE_M = (0.19, 0.0, 0.0)  # Where a robot's mesh is drawn, from the hand that drives it


def camera_topics(name: str, camera: Camera) -> tuple[str, str, str | None]:
    """Image, camera_info and depth."""
    is_foreign = camera.driver == ROS_DRIVER
    return (driver_options(camera) if is_foreign else RosCameraOptions()).topics(name)


def site_topics(side: str, glove: Glove) -> dict[str, str]:
    is_foreign = glove.driver == ROS_DRIVER
    return (driver_options(glove) if is_foreign else RosGloveOptions()).site_topics(side)


def world_frame(rig: Rig, side: str = "right") -> str:
    """The wrist's parent in TF."""
    return rig.world_frame_id if rig.cameras or rig.world_frame else f"{side}_glove_world"
