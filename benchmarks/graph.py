"""The live graph as another ROS node sees it: rates, latency, CPU, memory and start-up.

    python benchmarks/graph.py [one_camera|five_cameras|two_hands [SECONDS]]
    python benchmarks/graph.py start_up [RUNS]

All input is simulated, and played by the demo drivers, which decode JPEG as a webcam's would.
The takes are rendered once, into runs/benchmarks.
"""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
from live import Launch, run_cases, timing
from sensor_msgs.msg import CameraInfo, JointState
from visualization_msgs.msg import Marker

from vihand.bags.messages import camera_info_topic, hand_topic, optical_frame
from vihand.bags.writer import BagWriter
from vihand.samples import DEFAULT_CAMERA, SIDES, ImuSample

TAKES = Path(__file__).parents[1] / "runs" / "benchmarks"
TAKE_S, SETTLE_S = 4, 3
FRAMES = camera_info_topic(DEFAULT_CAMERA)
UNUSED = ("lost", "late", "unmatched", "skipped", "left_out")


def one_camera(seconds=20):
    """640×480 at 30 Hz, and seven IMUs at 100 Hz."""
    return steady_figures("demo", ["right"], seconds)


def five_cameras(seconds=20):
    """Five 640×480 RGB-D cameras, and one glove."""
    return steady_figures(f"demo:{take('five_cameras', write_five_cameras)}", ["right"], seconds)


def two_hands(seconds=20):
    """One 1280×480 camera that sees both hands, and two gloves."""
    return steady_figures(f"demo:{take('two_hands', write_two_hands)}", SIDES, seconds)


def start_up(runs=5):
    """The median time from the command to the first pose and mesh, after one run that compiles."""
    times_s = []
    for _ in range(runs + 1):
        launch = capture("demo", ["right"])
        topics = [hand_topic("right", name) for name in ("joint_states", "mesh")]
        with launch:
            launch.until(lambda: all(launch.heard[topic] for topic in topics))  # noqa: B023
        first_s = [(launch.heard[topic][0][1] - launch.started_ns) / 1e9 for topic in topics]
        times_s.append([*first_s, launch.stop_s])
    names = "first_pose_s", "first_mesh_s", "stop_s"
    return dict(zip(names, np.median(times_s[1:], axis=0).tolist()))


def capture(rig, sides):
    launch = Launch("capture", f"rig:={rig}")
    launch.watch(CameraInfo, FRAMES)
    for side in sides:
        launch.watch(Marker, hand_topic(side, "mesh"))
        launch.watch(JointState, hand_topic(side, "joint_states"))
    return launch


def frame_meshes(launch, side):
    """Those that a frame gave, and not the glove alone."""
    stamps_ns = {stamp_ns for stamp_ns, _ in launch.heard[FRAMES]}
    return [each for each in launch.heard[hand_topic(side, "mesh")] if each[0] in stamps_ns]


def steady_figures(rig, sides, seconds):
    with capture(rig, sides) as launch:
        launch.until(lambda: all(launch.heard[hand_topic(side, "mesh")] for side in sides))
        launch.wait(SETTLE_S)
        before, began_s = image_counts(launch), time.monotonic()
        psutil.cpu_percent()
        percents = launch.load(seconds)
        seconds, (sent, unused) = time.monotonic() - began_s, image_counts(launch) - before
        figures = {}
        for side in sides:
            prefix = f"{side}_" * (len(sides) > 1)
            poses = launch.heard[hand_topic(side, "joint_states")]
            figures |= timing(f"{prefix}mesh", frame_meshes(launch, side), seconds)
            figures |= timing(f"{prefix}joint_states", poses, seconds)
        estimator = launch.processes()[f"estimator_{sides[0]}"]
        return figures | {
            "unused_images_percent": float(100 * unused / sent),
            **{f"{name}_cpu_percent": percent for name, percent in percents.items()},
            "cpu_percent": sum(percents.values()),
            "machine_busy_percent": psutil.cpu_percent(),
            "estimator_mb": estimator.memory_info().rss / 1e6,
        }


def image_counts(launch):
    """The colour images that the estimators were sent, and those that they did not track."""
    streams = [figures for name, figures in launch.figures.items() if name.endswith("colour")]
    return np.sum([[s["received"] + s["lost"], sum(map(s.get, UNUSED))] for s in streams], axis=0)


def take(name, write):
    if not (TAKES / name).exists():
        draft = TAKES / f"{name}_{time.time_ns()}"
        with BagWriter(draft, jpeg_quality=90, compress=False) as bag:
            write(bag)
        draft.rename(TAKES / name)
    return TAKES / name


def simulation(**settings):
    from vihand.sim.simulation import Scenario, Simulation

    return Simulation(Scenario(TAKE_S, seed=1, **settings))


def write_five_cameras(bag):
    scene = simulation(cameras=5)
    poses = {optical_frame(name): view.T_world_camera for name, view in scene.views.items()}
    bag.add_static_transforms("world", poses, int(scene.frame_stamps_ns[0]))
    for sample in scene.imu_samples():
        bag.add_imu("right", sample)
    for frames in scene.frames():
        for frame in frames:
            bag.flush()  # So that no driver has to read another camera's images
            bag.add_frame(frame)


def write_two_hands(bag):
    """Two takes side by side. Each hand is seen a little askew, as a glove's turn absorbs."""
    scenes = {side: simulation(side=side, depth=False) for side in SIDES}
    for items in zip(*(scene.samples() for scene in scenes.values())):
        if isinstance(items[0], ImuSample):
            for side, sample in zip(scenes, items):
                bag.add_imu(side, sample)
        else:
            (right,), (left,) = items
            K = right.K.copy()
            K[0, 2] += left.rgb.shape[1] / 2
            bag.add_frame(replace(right, rgb=np.hstack([left.rgb, right.rgb]), K=K))


if __name__ == "__main__":
    run_cases(__doc__, [one_camera, five_cameras, two_hands, start_up])
