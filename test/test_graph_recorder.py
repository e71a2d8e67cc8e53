"""The recorder as a real process, over DDS on loopback."""

import os
import struct
import subprocess
import time

import numpy as np
import pytest
from rosbags.rosbag2 import Reader

pytest.importorskip("rclpy")

from graph_tools import PATIENCE_S
from sensor_msgs.msg import Image, Imu
from std_msgs.msg import String

from vihand.bags import messages, serialize
from vihand.bags.reader import BagReader
from vihand.bags.records import header_stamp_ns
from vihand.bags.repair import repair
from vihand.bags.storage import BagStorage
from vihand.errors import InputError
from vihand.rig.schema import Camera, Glove, Placement, Rig
from vihand.ros import qos
from vihand.ros.graph import Graph
from vihand.ros.graphs import GRAPHS
from vihand.ros.recorder_client import RecorderClient
from vihand.ros.recorder_graph import RECORD_ARGUMENTS, recorder_nodes
from vihand.ros.tap import Tap
from vihand.samples import ImuSample

COLOR, DEPTH = messages.color_topic("camera"), messages.depth_topic("camera")
PALM = messages.imu_topic("right", "palm")


def by_stamp(serialised):
    return {header_stamp_ns(data): data for data in serialised}


def size(bag):
    return sum(file.stat().st_size for file in bag.glob("*"))


def recorded(path, topic):
    with BagStorage(path) as bag:
        return list(bag.messages([topic]))


def test_mistakes_are_reported_before_the_graph_starts(tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old" / "old_0.mcap").touch()
    for given, text in [
        ({"record": tmp_path / "old"}, "never overwritten"),
        ({"takes": tmp_path / "old" / "old_0.mcap" / "x"}, "cannot be written"),
        ({"takes": tmp_path, "gestures": tmp_path / "absent.yaml"}, "does not exist"),
        ({"subject": "s01"}, "Add record:=BAG"),
    ]:
        with pytest.raises(InputError, match=text):
            GRAPHS["capture"].nodes({"rig": "demo"} | {k: str(v) for k, v in given.items()})


def test_capture_is_recorded_through_a_kill_and_ctrl_c(listener, vihand_process, tmp_path):
    first, second = tmp_path / "bag", tmp_path / "bag_part2"
    listener.listen(Imu, PALM)
    for topic in (COLOR, DEPTH):
        listener.listen(Image, topic, qos.reliable(30))
    graph = vihand_process(
        "launch", "capture", "rig:=demo", "view:=false", f"record:={first}", "subject:=007"
    )
    listener.until(
        lambda: "minutes fit" in graph.output and size(first) > 30e6, graph.assert_running
    )
    graph.node("recorder").kill()
    killed_ns = time.time_ns()
    listener.until(second.exists, graph.assert_running)
    listener.until(lambda: size(second) > 20e6, graph.assert_running)
    assert graph.stop() == 0 and "recorder did not stop" not in graph.output
    listener.receive(0)

    assert BagStorage(first).end_ns < killed_ns < BagStorage(second).start_ns
    assert "was cut off, and is kept" in graph.output and " take: " in graph.output
    assert repair(first).changed and not repair(second).changed
    for path in (first, second):
        with Reader(path) as valid:
            assert valid.message_count > 100
        assert BagReader(path).details["subject"] == "007"
        for topic in (PALM, COLOR):
            stored, heard = recorded(path, topic), by_stamp(listener.heard[topic])
            assert all(0 <= m.log_ns - header_stamp_ns(m.data) < 30e9 for m in stored)
            stored = by_stamp(message.data for message in stored)
            assert (shared := stored.keys() & heard.keys())
            assert all(stored[stamp] == heard[stamp] for stamp in shared)

    track = vihand_process("track", second, "--out", tmp_path / "poses.npz")
    assert track.wait(PATIENCE_S) == 0, track.output
    stamps_ns = [header_stamp_ns(message.data) for message in recorded(second, COLOR)]
    # While DDS matches a new reader, frames can arrive, and so are logged, out of order.
    assert list(np.load(tmp_path / "poses.npz")["stamp_ns"]) == sorted(stamps_ns)


@pytest.fixture
def start_recorder(ros):
    started = []

    def start(rig, extra_topics, **given):
        graph = Graph("", RECORD_ARGUMENTS, lambda a: recorder_nodes(rig, a, extra_topics))
        (node,) = graph.nodes(given)
        command = [*node.command, "--ros-args", *node.ros_arguments()]
        started.append(subprocess.Popen(command, env=os.environ | node.environment))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def test_services_record_exactly_what_was_published(
    listener, start_recorder, vihand_process, tmp_path
):
    T_world_camera = np.eye(4)
    T_world_camera[:3, 3] = 1, 2, 3
    camera = Camera(driver="ros", pose=Placement.from_transform(T_world_camera))
    rig = Rig(cameras={"camera": camera}, gloves={"right": Glove(driver="ros")})
    imu = listener.create_publisher(Imu, PALM, qos.reliable(3000))
    pedal = listener.create_publisher(String, "/pedal", qos.best_effort(1))
    state = listener.create_publisher(String, "/state", qos.latched())
    state.publish(String(data="engaged"))
    process = start_recorder(rig, ["/pedal", "/state"], takes=str(tmp_path), gestures="vihand")
    listener.until(lambda: all(p.get_subscription_count() for p in (imu, pedal, state)))
    sample = bytes(serialize.imu("right", ImuSample("palm", 0, [0, 0, 0, 1], [0, 0, 9.8])))
    client = RecorderClient(listener)

    def publish(count):
        sent = [sample[:4] + struct.pack("<iI", 1, n * 10**5) + sample[12:] for n in range(count)]
        for data in sent:
            imu.publish(data)
        assert imu.wait_for_all_acked()
        return sent

    assert not client.trigger("stop").success and not client.mark(True).success
    start = vihand_process("take", "start", "--subject", "s01")
    assert start.wait(PATIENCE_S) == 0 and "1 of 15, ROM01" in start.output
    assert "Stop that take first" in client.trigger("start").message
    before_ns, sent = time.time_ns(), publish(300)
    after_ns = time.time_ns()
    pedal.publish(String(data="down"))
    time.sleep(0.2)
    verdict = client.trigger("stop")
    assert not verdict.success and f"{COLOR}: no message arrived" in verdict.message
    assert "1 of 15" in verdict.message and "2 of 15" in client.mark(True).message

    path = tmp_path / "s01_ROM01_Finger_Counting_1"
    stored = recorded(path, PALM)
    assert [message.data[: len(sample)] for message in stored] == sent
    assert all(before_ns <= message.log_ns <= after_ns for message in stored)
    assert b"engaged" in recorded(path, "/state")[0].data and recorded(path, "/pedal")
    assert b"camera_color_optical_frame" in recorded(path, "/tf_static")[0].data
    assert BagStorage(path).details["mark"] == "good"

    assert client.trigger("start").success
    publish(50)
    process.terminate()
    assert process.wait(PATIENCE_S) == 0
    with Reader(tmp_path / "s01_ROM02_Finger_Bending_1") as valid:
        assert valid.topics[PALM].msgcount == 50


def test_what_overflows_a_queue_is_counted(listener):
    publisher, tap = listener.create_publisher(String, "/burst", 10), Tap(listener, ["/burst"])
    listener.until(publisher.get_subscription_count, tap.discover)
    for burst, lost in ((1, {}), (2500, {"/burst": 500})):
        for _ in range(burst):
            publisher.publish(String())
        assert publisher.wait_for_all_acked()
        listener.receive(1)
        arrivals, counted = tap.drain()
        assert counted == lost and len(arrivals) == min(burst, 2000)
