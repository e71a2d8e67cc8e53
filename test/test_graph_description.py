"""Graphs as data, and the supervisor with plain processes. None of this needs ROS."""

import fcntl
import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import yaml

import vihand
from vihand.bags.writer import BagWriter
from vihand.errors import InputError
from vihand.geometry.camera import assumed_intrinsics
from vihand.resources import resource_path
from vihand.rig import Rig
from vihand.ros import dds
from vihand.ros.demo import demo_nodes
from vihand.ros.graph import NodeSpec, Role
from vihand.ros.graphs import GRAPHS
from vihand.ros.replay_bag import ReplayBag
from vihand.ros.supervisor import run_graph
from vihand.ros.topics import world_frame
from vihand.samples import Frame, ImuSample

TWO_HANDS = """
cameras:
  front: {driver: webcam}
  top: {driver: ros, options: {image_topic: /usb_cam/image_raw}}
gloves:
  left: {driver: demo}
  right: {driver: ros}
"""


def names(graph, **arguments):
    return [node.name for node in GRAPHS[graph].nodes(arguments)]


@pytest.fixture
def bag(tmp_path):
    with BagWriter(tmp_path / "bag") as writer:
        writer.add_static_transforms("table", {"front_color_optical_frame": np.eye(4)}, 1)
        image = np.zeros((48, 64, 3), np.uint8)
        writer.add_frame(Frame(1, image, assumed_intrinsics(64, 48), camera="front"))
        writer.add_imu("left", ImuSample("palm", 1, [0, 0, 0, 1], [0, 0, 9.8]))
        writer.add_serialized("/vihand/left/state", "std_msgs/msg/String", 1, b"\0\1\0\0")
        writer.add_serialized("/hand/commands", "std_msgs/msg/Float64MultiArray", 1, b"\0\1\0\0")
    return str(writer.path)


def test_each_device_and_each_hand_gets_a_node(tmp_path):
    (rig := tmp_path / "rig.yaml").write_text(TWO_HANDS)
    drivers = ["camera_front", "glove_left"]
    assert names("capture", rig=str(rig)) == [*drivers, "estimator_left", "estimator_right", "view"]
    assert names("capture", rig=str(rig), side="Left", view="False") == [*drivers, "estimator_left"]
    assert [node.name for node in demo_nodes(1)][-3:] == ["estimator_right", "view", "demo"]


@pytest.mark.parametrize(
    ("graph", "arguments", "message"),
    [
        ("capture", {"rigg": "demo"}, "Unknown launch argument 'rigg'.*rig, camera"),
        ("capture", {"rig": "absent.yaml"}, "absent.yaml does not exist"),
        ("capture", {"camera": "webcam", "side": "up"}, "Unknown side 'up'"),
        ("capture", {"camera": "webcam", "view": "maybe"}, "true or false"),
        ("capture", {"camera": "webcam", "mano": "nowhere"}, "nowhere does not exist"),
        ("capture", {"camera": "webcam", "discovery": "all"}, "localhost, subnet"),
        ("replay", {}, "Name the bag"),
        ("replay", {"bag": "BAG", "rate": "nan"}, "must be a number"),
        ("replay", {"bag": "BAG", "remap": "/a=/b"}, "no remapping"),
        ("replay", {"bag": "BAG", "remap": "/a:=/b"}, "Unknown topic in the bag '/a'"),
        ("replay", {"bag": "BAG", "remap": "/hand/commands:=/tf_static"}, "two topics one name"),
    ],
)
def test_a_bad_argument_is_named(graph, arguments, message, bag):
    with pytest.raises(InputError, match=message):
        GRAPHS[graph].nodes({key: text.replace("BAG", bag) for key, text in arguments.items()})


def test_the_command_line_prints_no_traceback():
    command = [sys.executable, "-m", "vihand", "launch", "capture", "rig=demo"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith("vihand: 'rig=demo' is no launch argument")


def test_replay_takes_its_rig_from_the_remapped_bag(bag):
    remap = "/glove/left/palm/imu:=/glove/right/index/imu"
    _, estimator, _ = GRAPHS["replay"].nodes({"bag": bag, "remap": remap})
    rig = Rig.model_validate_json(estimator.parameters["rig"])
    assert estimator.name == "estimator_right"
    assert rig.world_frame == "table" and rig.cameras["front"].pose.quat_xyzw == (0, 0, 0, 1)
    assert rig.gloves["right"].options == {"topics": {"index": "/glove/right/index/imu"}}


def test_replay_holds_back_old_results_and_robot_commands(bag):
    assert set(ReplayBag(bag).held_back()) == {"/vihand/left/state", "/hand/commands"}


def test_parameters_survive_yaml():
    parameters = {"a": "007", "b": 'C:\\é "x": #1', "c": "", "d": True, "e": 0.5}
    written = NodeSpec("n", [], parameters).ros_arguments()[2::2]
    assert {text[0]: yaml.safe_load(text[3:]) for text in written} == parameters


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({}, True),
        ({dds.RANGE_VARIABLE: "LOCALHOST"}, True),
        ({dds.RANGE_VARIABLE: "SUBNET"}, False),
        ({"ROS_STATIC_PEERS": "robot"}, False),
    ],
)
def test_discovery_stays_on_the_host_unless_told(environment, expected):
    assert dds.stays_on_host(environment) is expected


def test_five_cameras_fit_dockers_shared_memory(monkeypatch):
    monkeypatch.setattr(dds.shutil, "disk_usage", lambda _: SimpleNamespace(free=64 * dds.MIB))
    segments_mib = dds.affordable_mib([45] * 5 + [2, 6, 2])
    assert sum(segments_mib) <= 36 and min(segments_mib[:5]) >= 5


def test_only_abandoned_shared_memory_is_removed(tmp_path, monkeypatch):
    monkeypatch.setattr(dds, "SHARED_MEMORY", tmp_path)
    kept = {"fastdds_aa", "fastdds_aa_el", "fastdds_older", "other"}
    for name in (*kept, "fastdds_bb", "fastdds_bb_el", "fastdds_port1", "sem.fastdds_port1_mutex"):
        (tmp_path / name).touch()
    with (tmp_path / "fastdds_aa_el").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        dds.remove_abandoned_files({tmp_path / "fastdds_older"})
    assert set(os.listdir(tmp_path)) == kept


def script(name, code, **fields):
    return NodeSpec(name, [sys.executable, "-S", "-c", code], **fields)


def test_a_node_that_keeps_crashing_is_named_and_stops_the_graph(caplog):
    assert run_graph([script("ok", "import time; time.sleep(600)"), script("bad", "1/0")]) == 1
    assert caplog.text.count("bad died (exit status 1). Starting it again") == 5
    assert "so the graph stops" in caplog.messages[-1]


def test_an_optional_node_may_fail_and_a_leading_one_ends_the_graph():
    assert NodeSpec("view", [], role=Role.OPTIONAL).fate(2, 0)[1:] == (False, None)
    assert NodeSpec("camera", []).fate(2, 0)[1:] == (False, 1)
    sleeper = script("sleeper", "import time; time.sleep(600)")
    assert run_graph([sleeper, script("player", "pass", role=Role.LEADING)]) == 0


def test_a_node_that_will_not_stop_is_killed(tmp_path, caplog):
    ready = tmp_path / "pid"
    code = (
        "import os, signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN);"
        f"os.symlink(str(os.getpid()), {json.dumps(str(ready))}); time.sleep(600)"
    )

    def interrupt():
        while not ready.is_symlink():
            time.sleep(0.02)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    assert run_graph([script("stubborn", code, stop_within_s=0.1)]) == 0
    assert "stubborn did not stop in time" in caplog.text
    with pytest.raises(ProcessLookupError):
        os.kill(int(os.readlink(ready)), 0)


def test_rviz_shows_the_rigs_frame_and_camera(bag, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name: name)
    rviz = GRAPHS["replay"].nodes({"bag": bag, "rviz": "true"})[-1]
    config = yaml.safe_load(Path(rviz.command[2]).read_text())
    displays = config["Visualization Manager"]["Displays"]
    topics = {display["Topic"]["Value"] for display in displays if "Topic" in display}
    assert rviz.command[-2:] == ["-f", "table"]
    assert config["Visualization Manager"]["Views"]["Current"]["Target Frame"] == "left_wrist"
    assert {rviz.remappings.get(topic, topic) for topic in topics} == {
        "/vihand/right/mesh",
        "/vihand/left/mesh",
        "/vihand/right/robot/mesh",
        "/vihand/left/robot/mesh",
        "/front/color/image_raw",
    }


@pytest.mark.parametrize("pose", [None, {"position_m": (0, 0, 1), "quat_xyzw": (0, 0, 0, 1)}])
@pytest.mark.parametrize("name", [None, "table"])
def test_the_graph_and_the_tracker_agree_on_the_world_frame(name, pose):
    rig = Rig(world_frame=name, cameras={"front": {"driver": "webcam", "pose": pose}})
    assert world_frame(rig) == vihand.Tracker(rig=rig).world_frame


def test_every_graph_has_a_launch_file():
    files = {file.name for file in resource_path("launch").glob("*.py")}
    assert files == {f"{name}.launch.py" for name in GRAPHS}
