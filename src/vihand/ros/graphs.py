"""The graphs. A new one is a function that returns nodes, an entry in GRAPHS and a launch file."""

import logging
import shutil

from vihand.bags.messages import color_topic, hand_topic
from vihand.devices.ros_topics import ROS_DRIVER
from vihand.devices.shortcuts import resolve_rig
from vihand.errors import InputError, check_choice
from vihand.resources import resource_path
from vihand.rig.schema import Camera, Rig, load_rig
from vihand.ros.annotator_graph import ANNOTATOR_ARGUMENTS, annotator_nodes
from vihand.ros.dds import MIB
from vihand.ros.graph import Argument, Arguments, Graph, NodeSpec, Role, node_command, rig_node
from vihand.ros.memory import launch_folder
from vihand.ros.recorder_graph import RECORD_ARGUMENTS, recorder_nodes
from vihand.ros.teleop_graph import TELEOP_ARGUMENTS, teleop_nodes
from vihand.ros.topics import camera_topics, world_frame
from vihand.samples import DEFAULT_CAMERA, SIDES

_MAX_SEGMENT_MIB = 64
_BUFFERED_FRAMES, _RGBD_BYTES_PER_PX = 10, 5

logger = logging.getLogger(__name__)

DEVICE_ARGUMENTS = (
    Argument("rig", "", "A rig file, or demo. Unset: the cameras that are plugged in"),
    Argument("camera", "", "In place of the rig's: a driver, a device, a video file or none"),
    Argument("glove", "", "In place of the rig's: a driver, DRIVER:PORT or none"),
)
TRACKING_ARGUMENTS = (
    Argument("side", "", "right, left or both. Unset: each hand with a glove, or else right"),
    Argument("model", "", "A model bundle, in place of the shipped one"),
    Argument("mano", "", "A folder with your own MANO files, in place of the open hand"),
    Argument("view", "true", "Serve the web view, on 127.0.0.1"),
    Argument("view_port", "8080", "Its port; if that is taken, the next free one"),
    Argument("rviz", "false", "Start RViz"),
)
BAG_ARGUMENTS = (
    Argument("bag", "", "A rosbag2 folder or file"),
    Argument("rate", "1", "The speed of playing"),
    Argument("loop", "false", "Start again at the end"),
    Argument("remap", "", "New names for the bag's topics: /old:=/new,/other:=/newer"),
    Argument("clock", "true", "Publish the bag's time on /clock"),
    Argument("rig", "", "A rig file, whose calibration overrides the bag's"),
)


def capture(arguments: Arguments) -> list[NodeSpec]:
    rig = live_rig(arguments)
    return [*recorder_nodes(rig, arguments), *device_nodes(rig), *tracking_nodes(rig, arguments)]


def teleop(arguments: Arguments) -> list[NodeSpec]:
    rig = live_rig(arguments)
    robots, episode_topics = teleop_nodes(rig, tracked_sides(rig, arguments), arguments)
    recorders = recorder_nodes(rig, arguments, episode_topics)
    return [*recorders, *device_nodes(rig), *tracking_nodes(rig, arguments), *robots]


def replay(arguments: Arguments) -> list[NodeSpec]:
    from vihand.ros.replay_bag import ReplayBag

    if not (path := arguments.path("bag")):
        raise InputError("Name the bag to play, as in bag:=rosbags/demo.")
    given_rig = load_rig(arguments.path("rig")) if arguments["rig"] else None
    with ReplayBag(path, arguments["remap"], given_rig) as bag:
        rig = bag.subscribing_rig()
    clock = arguments.flag("clock")
    nodes = tracking_nodes(rig, arguments, bag_time=clock)
    awaited = [hand_topic(side, "state") for side in tracked_sides(rig, arguments)]
    if not rig.cameras and not rig.gloves:
        logger.warning(f"{path} has no camera or glove, so it is only played. remap:= names them.")
        nodes, awaited = [], []
    parameters: dict[str, str | float] = {
        "bag": path,
        "rate": arguments.number("rate", 0.01, 1000),
        "loop": arguments.flag("loop"),
        "remap": arguments["remap"],
        "clock": clock,
        "wait_for": " ".join(awaited),
    }
    room_mib = min(_MAX_SEGMENT_MIB, 8 + sum(map(_image_room_mib, rig.cameras.values())))
    player = NodeSpec("player", node_command("player"), parameters, role=Role.LEADING)
    player.shared_memory_mib = room_mib
    return [player, *nodes]


GRAPHS = {
    "capture": Graph(
        "Track hands from live cameras and gloves.",
        DEVICE_ARGUMENTS + TRACKING_ARGUMENTS + RECORD_ARGUMENTS,
        capture,
    ),
    "replay": Graph("Play a bag into the tracker.", BAG_ARGUMENTS + TRACKING_ARGUMENTS, replay),
    "teleop": Graph(
        "Drive a robot hand from live cameras and gloves.",
        DEVICE_ARGUMENTS + TRACKING_ARGUMENTS + TELEOP_ARGUMENTS + RECORD_ARGUMENTS,
        teleop,
    ),
    "annotate": Graph("Label a bag.", ANNOTATOR_ARGUMENTS, annotator_nodes),
}


def live_rig(arguments: Arguments) -> Rig:
    is_demo = arguments["rig"].partition(":")[0] == "demo"
    rig = arguments["rig"] if is_demo else arguments.path("rig")
    glove_side = (_chosen_sides(arguments) or SIDES)[0]
    return resolve_rig(rig, arguments["camera"], arguments["glove"], glove_side)


def tracked_sides(rig: Rig, arguments: Arguments) -> list[str]:
    sides = _chosen_sides(arguments) or [*rig.gloves] or [SIDES[0]]
    for side in sides:
        if rig.gloves and not rig.cameras and side not in rig.gloves:
            raise InputError(f"There is no camera and no {side} glove. Leave side:= out.")
    return sides


def device_nodes(rig: Rig) -> list[NodeSpec]:
    """A device whose driver is `ros` is published by a node of the user's."""
    nodes = []
    for name, camera in rig.cameras.items():
        if camera.driver != ROS_DRIVER:
            node_name = name if name.startswith("camera") else f"camera_{name}"
            nodes.append(rig_node(node_name, "camera", rig, camera=name))
            nodes[-1].shared_memory_mib = _image_room_mib(camera)
    for side, glove in rig.gloves.items():
        if glove.driver != ROS_DRIVER:
            nodes.append(rig_node(f"glove_{side}", "glove", rig, side=side))
    return nodes


def tracking_nodes(rig: Rig, arguments: Arguments, bag_time: bool = False) -> list[NodeSpec]:
    """An estimator for each hand, and the views that are asked for."""
    sides, nodes = tracked_sides(rig, arguments), []
    model, mano = arguments.path("model"), arguments.path("mano")
    for side in sides:
        nodes.append(
            rig_node(f"estimator_{side}", "estimator", rig, side=side, model=model, mano=mano)
        )
        nodes[-1].shared_memory_mib = 6
    if arguments.flag("view"):
        port = int(arguments.number("view_port", 0, 65535))
        nodes.append(rig_node("view", "view", rig, sides=" ".join(sides), port=port))
        nodes[-1].role = Role.OPTIONAL
    if arguments.flag("rviz"):
        nodes.append(_rviz(rig, sides[0], bag_time))
    return nodes


def _chosen_sides(arguments: Arguments) -> list[str]:
    if not (side := arguments["side"].lower()):
        return []
    check_choice("side", side, (*SIDES, "both"))
    return list(SIDES) if side == "both" else [side]


def _image_room_mib(camera: Camera) -> int:
    lens = camera.intrinsics
    pixels = lens.width_px * lens.height_px if lens else 1280 * 720
    return min(_MAX_SEGMENT_MIB, 2 + _BUFFERED_FRAMES * _RGBD_BYTES_PER_PX * pixels // MIB)


def _rviz(rig: Rig, side: str, bag_time: bool) -> NodeSpec:
    if (program := shutil.which("rviz2")) is None:
        raise InputError("rviz:=true needs rviz2, from a ROS 2 install. The web view needs none.")
    config = launch_folder() / "vihand.rviz"  # No argument of RViz says which frame to follow.
    shipped = resource_path("config/vihand.rviz").read_text()
    config.write_text(shipped.replace("Target Frame: right_", f"Target Frame: {side}_"))
    command = [program, "-d", str(config), "-f", world_frame(rig, side)]
    images = [camera_topics(name, camera)[0] for name, camera in rig.cameras.items()]
    raw_images = [topic for topic in images if not topic.endswith("/compressed")]
    remappings = {color_topic(DEFAULT_CAMERA): topic for topic in raw_images[:1]}
    return NodeSpec("rviz", command, {"use_sim_time": bag_time}, remappings, Role.OPTIONAL)
