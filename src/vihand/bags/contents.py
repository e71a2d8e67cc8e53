"""Which cameras and gloves a bag holds, and their calibration."""

import re
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from pydantic import ValidationError

from vihand.bags import messages
from vihand.bags.metadata import RIG_KEY
from vihand.bags.ordering import natural_order
from vihand.bags.records import deserialize
from vihand.bags.static_links import StaticLinks
from vihand.bags.storage import BagStorage
from vihand.devices.registry import driver_options
from vihand.devices.ros_topics import ROS_DRIVER, RosCameraOptions, RosGloveOptions
from vihand.errors import InputError
from vihand.geometry.camera import assumed_intrinsics
from vihand.rig.schema import MAX_CAMERAS, Camera, Glove, Intrinsics, Placement, Rig
from vihand.samples import SIDES, SITES

_IMAGE_TYPES = (messages.IMAGE, messages.COMPRESSED_IMAGE)
_NOT_A_CAMERA = re.compile(r"^/vihand/|/[^/]*(depth|infra|confidence)[^/]*/|Depth$|depth[^/]*$")


class CameraTopics(NamedTuple):
    color: str
    info: str | None
    depth: str | None


class Contents(NamedTuple):
    rig: Rig
    cameras: dict[str, CameraTopics]  # In the rig's order
    gloves: dict[str, dict[str, str]]  # Topics by side and site


def find_contents(bag: BagStorage, given: Rig | None = None) -> Contents:
    """What `given` states comes first, then the rig stored with the take, then the bag's topics."""
    rig = overlaid_rig(_stored_rig(bag), given or Rig())
    cameras = _camera_topics(bag, rig)
    for name, topics in cameras.items():
        camera = rig.cameras.get(name) or Camera(driver=ROS_DRIVER)
        stated = given.cameras[name].intrinsics if given and name in given.cameras else None
        published = None if stated else _published_intrinsics(bag, topics)
        if published and not (name in rig.cameras and _is_assumed(published)):
            camera.intrinsics = published
        rig.cameras[name] = camera
    rig.cameras = {name: rig.cameras[name] for name in cameras}
    _place_cameras(bag, rig, cameras)
    gloves = {side: sites for side in SIDES if (sites := _glove_topics(bag, rig, side))}
    sides: Any = gloves
    rig.gloves = {side: rig.gloves.get(side) or Glove(driver=ROS_DRIVER) for side in sides}
    return Contents(rig, cameras, gloves)


def _with_named_world(rig: Rig) -> Rig:
    """A copy in which the frame of the cameras' poses is spelt out."""
    rig = rig.model_copy(deep=True)
    if any(camera.pose for camera in rig.cameras.values()):
        rig.world_frame = rig.world_frame_id
    return rig


def _stored_rig(bag: BagStorage) -> Rig:
    try:
        return Rig.model_validate_json(bag.details.get(RIG_KEY, "{}"))
    except ValidationError as error:
        raise InputError(
            f"The rig stored in {bag.path} cannot be read: {error.errors()[0]['msg']}. "
            "Update vihand, or correct `rig` in the bag's metadata.yaml."
        ) from None


def overlaid_rig(stored: Rig, given: Rig) -> Rig:
    """Poses come from one rig or the other, never both: their world frames may differ."""
    stored, given = _with_named_world(stored), _with_named_world(given)
    rig = given.model_copy()
    rig.cameras = rig.cameras or stored.cameras
    for name in rig.cameras.keys() & stored.cameras.keys():
        rig.cameras[name].intrinsics = (
            rig.cameras[name].intrinsics or stored.cameras[name].intrinsics
        )
    if rig.world_frame is None:
        rig.world_frame = stored.world_frame
        for name in rig.cameras.keys() & stored.cameras.keys():
            rig.cameras[name].pose = stored.cameras[name].pose
    elif not given.cameras and rig.world_frame != stored.world_frame:
        for camera in rig.cameras.values():
            camera.pose = None
    rig.gloves, rig.wearer = stored.gloves | rig.gloves, rig.wearer or stored.wearer
    rig.calibrated = stored.calibrated | rig.calibrated
    return rig


def _camera_topics(bag: BagStorage, rig: Rig) -> dict[str, CameraTopics]:
    """The rig's cameras that the bag holds; for a rig with none, all that the bag holds."""
    found = _discover_cameras(bag)
    cameras = {}
    for name, camera in rig.cameras.items():
        options = driver_options(camera) if camera.driver == ROS_DRIVER else RosCameraOptions()
        if topics := _present(bag, *options.topics(name)) or found.get(name):
            cameras[name] = topics
    if cameras or not found or not rig.cameras:
        return cameras or found
    if len(found) == len(rig.cameras) == 1:
        return dict(zip(rig.cameras, found.values()))
    raise InputError(
        f"The rig has the cameras {', '.join(rig.cameras)}, but {bag.path} has "
        f"{', '.join(found)}. Give them the same names, or set each camera's image_topic."
    )


def _discover_cameras(bag: BagStorage) -> dict[str, CameraTopics]:
    """One camera for each namespace with colour images, named after that namespace."""
    colors: dict[str, list[str]] = defaultdict(list)
    for name, topic in bag.topics.items():
        if topic.type in _IMAGE_TYPES and topic.count and not _NOT_A_CAMERA.search(name):
            colors[name.removesuffix(messages.COMPRESSED_SUFFIX).rpartition("/")[0]].append(name)
    cameras: dict[str, CameraTopics] = {}
    for namespace in sorted(colors, key=lambda name: [*map(natural_order, name.split("/"))]):
        color = min(colors[namespace], key=lambda name: ("image_raw" not in name, len(name), name))
        words = re.findall("[A-Za-z0-9]+", re.sub("/(color|rgb)$", "", namespace))
        name = "_".join(dict.fromkeys(words)) or "camera"  # realsense-ros has /camera/camera.
        name = name if name[0].isalpha() and name not in cameras else f"camera_{len(cameras)}"
        options = RosCameraOptions.model_construct(image_topic=color)
        if topics := _present(bag, *options.topics(name)):
            cameras[name[:60].rstrip("_")] = topics
    if len(cameras) > MAX_CAMERAS:
        raise InputError(f"{bag.path} has over {MAX_CAMERAS} cameras, which is the limit.")
    return cameras


def _present(bag: BagStorage, color: str, info: str, depth: str | None) -> CameraTopics | None:
    def first(types: tuple[str, ...], *names: str) -> str | None:
        topics = (bag.topics[name] for name in names if name in bag.topics)
        return next((topic.name for topic in topics if topic.count and topic.type in types), None)

    if found := first(_IMAGE_TYPES, color, color + messages.COMPRESSED_SUFFIX):
        depth = first(_IMAGE_TYPES, depth, f"{depth}/compressedDepth") if depth else None
        return CameraTopics(found, first((messages.CAMERA_INFO,), info), depth)
    return None


def _glove_topics(bag: BagStorage, rig: Rig, side: Any) -> dict[str, str]:
    glove = rig.gloves.get(side)
    options = driver_options(glove) if glove and glove.driver == ROS_DRIVER else RosGloveOptions()
    present = {n for n, topic in bag.topics.items() if topic.count and topic.type == messages.IMU}
    for topics in (options.site_topics(side), {s: messages.imu_topic(side, s) for s in SITES}):
        if found := {site: topic for site, topic in topics.items() if topic in present}:
            return found
    return {}


def _first_message(bag: BagStorage, topic: str) -> Any:
    raw = next(bag.messages([topic]), None)
    if raw is None:
        raise InputError(f"No message on {topic} can be read. {bag.path} is damaged.")
    return deserialize(raw.data, bag.topics[topic].type)


def _published_intrinsics(bag: BagStorage, topics: CameraTopics) -> Intrinsics | None:
    if topics.info is None:
        return None
    info = _first_message(bag, topics.info)
    if "image_rect" in topics.color and info.p[0]:  # P describes the rectified image.
        info.k, info.d = np.reshape(info.p, (3, 4))[:, :3], ()
    try:
        return messages.intrinsics_from(info)
    except InputError as error:
        raise InputError(f"{topics.info}: {error}") from None


def _is_assumed(lens: Intrinsics) -> bool:
    """As vihand's camera node publishes them for a camera that its rig leaves uncalibrated."""
    return np.array_equal(lens.K, assumed_intrinsics(lens.width_px, lens.height_px))


def _place_cameras(bag: BagStorage, rig: Rig, cameras: dict[str, CameraTopics]) -> None:
    """From /tf_static. Unless the rig has a world frame, it is the root above the first camera."""
    links = StaticLinks()
    for raw in bag.messages([messages.TF_STATIC_TOPIC]):
        links.add(raw.data)
    if not links or all(camera.pose for camera in rig.cameras.values()):
        return
    frames = {}
    for name, topics in cameras.items():
        frame = messages.optical_frame(name)
        frames[name] = (
            frame if frame in links else _first_message(bag, topics.color).header.frame_id
        )
    if rig.world_frame is None:
        first_frame = next(iter(frames.values())).lstrip("/")
        if not any(first_frame in (child, link[0]) for child, link in links.items()):
            return
        rig.world_frame = links.from_root(first_frame)[0]
    for name, frame in frames.items():
        T_world_camera = links.between(rig.world_frame, frame)
        if frame and T_world_camera is not None and rig.cameras[name].pose is None:
            rig.cameras[name].pose = Placement.from_transform(T_world_camera)
