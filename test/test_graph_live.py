"""Real node processes over DDS, on loopback."""

import contextlib
import io
import os
import re
import shutil
import time
from dataclasses import replace
from functools import partial
from itertools import cycle
from unittest.mock import Mock

import numpy as np
import psutil
import pytest

pytest.importorskip("rclpy")

from geometry_msgs.msg import PoseWithCovarianceStamped
from graph_tools import PATIENCE_S, Command, frames_in_root, random_pose
from rcl_interfaces.srv import GetParameters
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, Imu, JointState, PointCloud2
from std_msgs.msg import String
from visualization_msgs.msg import Marker

from vihand.bags import serialize
from vihand.bags.messages import stamp_ns, xyz
from vihand.bags.reader import BagReader, Shot
from vihand.bags.writer import BagWriter
from vihand.cli.commands.demo import command as demo_command
from vihand.devices.demo import demo_rig
from vihand.hand.skeleton import JOINT_NAMES
from vihand.resources import resource_path
from vihand.ros import qos
from vihand.ros.demo import error_summary
from vihand.ros.hand_publisher import HandPublisher
from vihand.ros.nodes.view import View
from vihand.ros.tf_type import tf_message_type
from vihand.samples import Frame, ImuSample

KEYPOINTS, STATE, MESH = (f"/vihand/right/{name}" for name in ("keypoints", "state", "mesh"))
JOINT_STATES, IMAGES = "/vihand/right/joint_states", "/camera/color/image_raw"
NODES = "camera", "glove_right", "estimator_right", "view"
DEMO = resource_path("rosbags/demo")


def joints_of(cloud):
    return np.frombuffer(cloud.data, np.float32).reshape(21, 4)[:, :3]


def errors_mm(text):
    return [float(number) for number in re.findall(r"([\d.]+) mm", text)]


def is_running(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.fixture(scope="module")
def offline_demo():
    """What the demo prints where there is no ROS."""
    with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(io.StringIO()) as output:
        patch.setattr("vihand.ros.install.has_ros", lambda: False)
        demo_command()
    return output.getvalue()


def assert_about_as_right(summary, offline_summary):
    """A busy machine skips frames, which costs some accuracy."""
    for live_mm, offline_mm in zip(errors_mm(summary), errors_mm(offline_summary), strict=True):
        assert live_mm < offline_mm * 1.5 + 10


def test_replay_publishes_the_true_hand_on_every_topic(listener, vihand_process, offline_demo):
    for message_type, topic in [
        (PointCloud2, KEYPOINTS),
        (JointState, JOINT_STATES),
        (PoseWithCovarianceStamped, "/vihand/right/wrist"),
        (Marker, MESH),
        (tf_message_type(), "/tf"),
    ]:
        listener.listen(message_type, topic)
    listener.listen(String, STATE, qos.latched(50))
    graph = vihand_process("launch", "replay", f"bag:={DEMO}", "view:=false")
    listener.until(graph.has_ended)
    assert graph.returncode == 0, graph.output

    clouds = {t: m for t, m in listener.by_stamp(KEYPOINTS).items() if m.header.frame_id == "world"}
    assert len(clouds) > 50 and list(clouds) == sorted(clouds)
    joints_m = np.array([joints_of(cloud) for cloud in clouds.values()])
    assert_about_as_right(error_summary(np.array(list(clouds)), joints_m), offline_demo)
    assert "fused" in [state.data for state in listener.messages(STATE)]

    links = {stamp_ns(m.transforms[0]): m.transforms for m in listener.messages("/tf")}
    wrists = listener.by_stamp("/vihand/right/wrist")
    shared = clouds.keys() & links.keys() & wrists.keys()
    assert len(shared & listener.by_stamp(JOINT_STATES).keys()) > 50
    for stamp in sorted(shared)[::10]:
        frames, expected_m = frames_in_root(links[stamp]), joints_of(clouds[stamp])
        assert links[stamp][0].header.frame_id == "world"
        in_tf_m = [frames[f"right_{name}"][:3, 3] for name in JOINT_NAMES]
        np.testing.assert_allclose(in_tf_m, expected_m, atol=1e-6)
        np.testing.assert_allclose(xyz(wrists[stamp].pose.pose.position), expected_m[0], atol=1e-6)

    mesh = listener.messages(MESH, slice(-1, None))[0]
    joints_m = joints_of(clouds[min(clouds, key=lambda stamp: abs(stamp - stamp_ns(mesh)))])
    corners_m = np.array([xyz(point) for point in mesh.points])
    assert np.linalg.norm(corners_m - joints_m[:, None], axis=2).min(axis=1).max() < 0.04


def test_capture_outlasts_stalled_and_killed_nodes_and_leaves_nothing(
    listener, vihand_process, ros
):
    listener.listen(JointState, JOINT_STATES)
    listener.listen(Image, IMAGES, qos.best_effort(1))
    listener.listen(tf_message_type(), "/tf_static", qos.latched())
    listener.listen(String, STATE, qos.latched(50))
    graph = vihand_process("launch", "capture", "rig:=demo", "view_port:=0")

    def until_state(state):
        heard = listener.heard[STATE]
        listener.until(
            lambda: heard and listener.messages(STATE)[-1].data == state, graph.assert_running
        )

    def until_told(*texts):
        listener.until(lambda: all(text in graph.output for text in texts), graph.assert_running)

    def until_more(topic):
        listener.receive(0)
        listener.heard[topic].clear()
        listener.until(lambda: listener.heard[topic], graph.assert_running)

    until_state("fused")
    listener.until(lambda: all(listener.heard.values()) and "http://127.0.0.1" in graph.output)
    assert listener.messages(IMAGES, slice(1))[0].encoding == "rgb8"
    links = listener.messages("/tf_static")[0].transforms
    assert links[0].header.frame_id == "world"
    T_world_camera = demo_rig().cameras["camera"].pose.T_world_camera
    np.testing.assert_allclose(frames_in_root(links)["camera_color_optical_frame"], T_world_camera)
    sockets = [socket for node in graph.children() for socket in node.net_connections()]
    assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}

    client = listener.create_client(GetParameters, "/estimator_right/get_parameters")
    listener.until(client.service_is_ready)
    answer = client.call_async(GetParameters.Request(names=["side"]))
    listener.until(answer.done, lambda: ros.spin_once(listener, timeout_sec=0))
    assert answer.result().values[0].string_value == "right"

    mapped = {part.path for node in graph.children() for part in node.memory_maps()}
    camera, glove, estimator, view = map(graph.node, NODES)
    for stalled, state, stream in (
        (camera, "glove", "camera colour"),
        (glove, "camera", "palm IMU"),
    ):
        listener.statuses.clear()
        stalled.suspend()
        until_state(state)
        listener.until(partial(listener.said, f"estimator_right: {stream}", "missing for"))
        stalled.resume()
        until_state("fused")

    for stalled in (estimator, view):
        stalled.suspend()
    until_told("The node estimator_right has stalled", "The node view has stalled")
    until_more(IMAGES)
    estimator.resume()
    until_told("The node estimator_right is running again")
    until_more(JOINT_STATES)

    for node in (camera, glove, view):
        node.kill()
    until_told(*(f"The node {name} died" for name in ("camera", "glove_right", "view")))
    until_more(IMAGES)
    until_state("fused")
    estimator.kill()
    until_told("The node estimator_right died")
    until_more(JOINT_STATES)
    listener.until(lambda: graph.output.count("http://127.0.0.1") == 2)

    graph.node("camera").suspend()  # It must still stop when asked.
    nodes = graph.children()
    assert graph.stop() == 0
    assert not any(map(is_running, nodes)) and "Traceback" not in graph.output
    segments = {p for p in mapped if re.fullmatch(r"/dev/shm/fast\w+_[0-9a-f]{16}", p)}
    assert len(segments) >= 4 and sum(map(os.path.exists, segments)) <= 1  # This process's own


def test_other_packages_topics_are_tracked_and_their_faults_named(
    listener, vihand_process, tmp_path
):
    """As usb_cam would have it, compressed and best effort, and an IMU with no orientation."""
    (rig := tmp_path / "rig.yaml").write_text(
        "cameras: {usb: {driver: ros, options: {image_topic: /usb/image_raw/compressed}}}\n"
        "gloves: {right: {driver: ros, options: {topics: {palm: /imu/data_raw}}}}\n"
    )
    images, infos, imus = (
        listener.create_publisher(message_type, topic, qos.best_effort(5))
        for message_type, topic in [
            (CompressedImage, "/usb/image_raw/compressed"),
            (CameraInfo, "/usb/camera_info"),
            (Imu, "/imu/data_raw"),
        ]
    )
    listener.listen(PointCloud2, KEYPOINTS)
    graph = vihand_process("launch", "capture", f"rig:={rig}", "view:=false")
    with BagReader(DEMO) as bag:
        still = next(item for item in bag.shots() if isinstance(item, Shot)).frames[0]
        T_world_camera = bag.rig().cameras["camera"].pose.T_world_camera

    def send_imu(accel_z=9.8):
        graph.assert_running()
        imu = Imu()
        imu.header.stamp = listener.get_clock().now().to_msg()
        imu.orientation_covariance[0], imu.linear_acceleration.z = -1, accel_z
        imus.publish(imu)

    def send_image(damage=lambda data: data):
        graph.assert_running()
        frame = Frame(time.time_ns(), still.rgb, still.K)
        infos.publish(bytes(serialize.camera_info(frame)))
        images.publish(damage(bytes(serialize.jpeg_image(frame, 95))))

    listener.until(lambda: listener.heard[KEYPOINTS], send_imu)
    assert listener.messages(KEYPOINTS)[0].header.frame_id == "right_glove_world"

    faults = cycle([lambda: send_imu(float("nan")), lambda: send_image(lambda data: data[:100])])
    listener.until(
        lambda: (
            listener.said("estimator_right: palm IMU", "NaN")
            and listener.said("estimator_right: usb colour", "invalid")
            and listener.said("estimator_right: usb colour", "QoS mismatch")
        ),
        lambda: next(faults)(),
    )

    def seen():
        return [m for m in listener.messages(KEYPOINTS) if m.header.frame_id.startswith("usb")]

    listener.until(lambda: len(seen()) > 20, send_image)
    found_m = joints_of(seen()[-1]) @ T_world_camera[:3, :3].T + T_world_camera[:3, 3]
    assert np.linalg.norm(found_m - np.load(DEMO / "truth.npz")["joints"][0], axis=1).mean() < 0.1
    assert "no intrinsics" not in graph.output


def test_any_bag_is_played_remapped_and_looped_with_its_clock(listener, vihand_process, tmp_path):
    with BagWriter(tmp_path / "a bag é") as writer:
        for step in range(20):
            sample = ImuSample("palm", 10**12 + step * 10**8, [0, 0, 0, 1], [0, 0, 9.8])
            data = serialize.imu("right", sample)
            writer.add_serialized("/old", "sensor_msgs/msg/Imu", sample.stamp_ns, data)
    listener.listen(Imu, "/new")
    listener.listen(Clock, "/clock")
    arguments = f"bag:={writer.path}", "remap:=/old:=/new", "loop:=true", "rate:=10"
    graph = vihand_process("launch", "replay", *arguments)
    listener.until(lambda: len(listener.heard["/new"]) > 60, graph.assert_running)
    steps = [(stamp_ns(imu) - 10**12) // 10**8 for imu in listener.messages("/new")]
    assert set(steps) == set(range(20)) and set(np.diff(steps)) == {1, -19}
    assert {message.clock.sec for message in listener.messages("/clock")} <= {1000, 1001}
    assert listener.heard["/clock"]

    nodes = graph.children()
    graph.kill()
    listener.until(lambda: not any(map(is_running, nodes)))  # Nodes do not outlive their launcher.


def test_a_node_that_cannot_start_says_why(listener, vihand_process, tmp_path):
    graph = vihand_process("launch", "replay", f"bag:={DEMO}", f"mano:={tmp_path}", "view:=false")
    listener.until(graph.has_ended)
    assert graph.returncode == 1 and "Traceback" not in graph.output
    assert "MANO" in graph.output and "estimator_right died" in graph.output


@pytest.fixture(scope="module")
def live_demo(ros, tmp_path_factory):
    """Its output, and the addresses that its processes bound or reached, if strace is here."""
    folder = tmp_path_factory.mktemp("demo")
    under = ["env", "-u", "CI"]  # OpenVINO would send no usage report from CI in any case.
    if shutil.which("strace"):  # DDS's many `sendmsg` calls use sockets that it has bound.
        under += ["strace", "--seccomp-bpf", "-fe", "bind,connect,sendto", "-o", folder / "calls"]
    demo = Command(["demo", "--seconds", 2], folder / "output.txt", under)
    try:
        assert demo.wait(PATIENCE_S) == 0, demo.output
    finally:
        for process in [] if demo.has_ended() else demo.children():  # strace passes on no signal.
            process.terminate()
    return demo.output, folder / "calls"


def test_the_demo_ends_by_itself_with_a_summary(live_demo, offline_demo):
    assert re.search(r"Rate .*Latency .*Error ", live_demo[0], re.DOTALL)
    assert_about_as_right(live_demo[0], offline_demo)


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not on the PATH")
def test_nothing_listens_or_connects_beyond_this_host(live_demo):
    addresses = re.findall(r'inet_(?:addr\(|pton\(AF_INET6, )"(.*?)"', live_demo[1].read_text())
    assert set(addresses) == {"127.0.0.1"}


def test_the_demo_without_ros(offline_demo):
    absolute_mm, relative_mm = errors_mm(offline_demo)
    assert "ROS 2 is not installed" in offline_demo
    assert absolute_mm < 80 and relative_mm < 25  # One camera leaves the hand's size in doubt.


def test_the_view_draws_the_hand_only_for_a_browser(listener, monkeypatch):
    """The page itself is tested in a browser elsewhere; here it only notes what it is given."""
    page, rig = Mock(watched=False), demo_rig()
    monkeypatch.setattr("vihand.ros.nodes.view.WebView", lambda port: page)
    monkeypatch.setattr(View, "rig", lambda _: rig)
    view, hand = View(), HandPublisher(listener, "right", "world", has_cameras=True)
    images = listener.create_publisher(Image, IMAGES, qos.reliable(1))
    infos = listener.create_publisher(CameraInfo, "/camera/color/camera_info", qos.reliable(1))
    pose = replace(random_pose(), joints=np.load(DEMO / "truth.npz")["joints"][0])
    K = np.array([[50.0, 0, 32], [0, 50, 24], [0, 0, 1]])
    frame = Frame(pose.stamp_ns, np.zeros((48, 64, 3), np.uint8), K)

    def send():
        hand.restart()
        hand.publish_pose(pose)
        hand.publish_mesh(pose)
        infos.publish(bytes(serialize.camera_info(frame)))
        images.publish(bytes(serialize.color_image(frame)))
        view.step()

    def has_drawn():
        drawn = page.show_hand.called and page.show_image.called and page.show_status.called
        return drawn and page.show_image.call_args.args[2] is not None

    try:
        send()
        assert not list(view.subscriptions)
        page.watched = True
        listener.until(has_drawn, send)
        page.watched = False
        view.step()
        assert not list(view.subscriptions)
    finally:
        view.destroy_node()

    _, joints_m, vertices_m, faces = page.show_hand.call_args.args
    np.testing.assert_allclose(joints_m, pose.joints, atol=1e-6)
    np.testing.assert_array_equal(vertices_m[faces], pose.vertices[pose.faces])
    T = rig.cameras["camera"].pose.T_world_camera
    scaled = (pose.joints - T[:3, 3]) @ T[:3, :3] @ K.T
    points_px = page.show_image.call_args.args[2][0]
    np.testing.assert_allclose(points_px, scaled[:, :2] / scaled[:, 2:], atol=1e-3)
