"""The drivers and the camera calibration, against their targets.

    python benchmarks/drivers.py rate [--node DRIVER]          Seven sensors at 200 Hz
    python benchmarks/drivers.py broad DATA                    Raw IMU data, beside VQF itself
    python benchmarks/drivers.py charuco DATA                  Four real webcams

DATA holds `imu_broad` and `charuco_4cam`. Gloves are emulated on pseudo-terminals and loopback.
With `--node`, the CPU time is that of the whole ROS node, publishing included. Its subscriber is
reliable, or with `--best-effort` as the estimator's is.
"""

import argparse
import logging
import multiprocessing
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
import glove_emulators as emulators

from vihand.bags.messages import imu_topic
from vihand.calibration import sources
from vihand.calibration.board import Board
from vihand.calibration.cameras import (
    calibrate_cameras,
    overall_error_px,
    square_sizes_mm,
    triangulate,
)
from vihand.calibration.sightings import Sightings
from vihand.devices.reconnect import Reconnecting
from vihand.devices.registry import glove_driver
from vihand.geometry.camera import project
from vihand.geometry.transforms import apply, inverse, transform
from vihand.rig import Rig
from vihand.rig.intrinsics import Intrinsics
from vihand.samples import SITES

DRIVERS = (*emulators.ENCODERS, "slimevr")
RATE_HZ = 200
TURN, ACCEL = Rotation.from_rotvec([0.3, 0.2, 0.1]), np.array([1.0, 2.0, 9.5])


def emulated(name, folder, ticks):
    """A glove, and a function that starts it and returns each sample's `write` and its bytes."""
    if name == "slimevr":
        glove = emulators.loopback_slimevr()

        def start():
            tracker = emulators.SlimeTracker(glove)
            bodies = [emulators.slime_rotation(n, TURN.as_quat()) for n in range(7)]
            return [(lambda body: tracker.send(17, body), body) for body in bodies] * ticks

        return glove, start
    glove, cables = emulators.wired_glove(name, folder)
    encode = emulators.ENCODERS[name]
    writes = [(cables[s].write, encode(s, t, TURN, ACCEL)) for t in range(ticks) for s in SITES]
    return glove, lambda: writes


def send(writes):
    """Evenly spread, which costs the reader the most wake-ups."""
    start_s = time.monotonic()
    for index, (write, data) in enumerate(writes):
        time.sleep(max(0, start_s + index / (7 * RATE_HZ) - time.monotonic()))
        write(data)


def sending(writes):
    """From another process, as a thread would cost the reader a fight for the GIL."""
    sender = multiprocessing.get_context("fork").Process(target=send, args=(writes,), daemon=True)
    sender.start()
    return sender


def driver_load(glove, start):
    driver = Reconnecting(glove_driver("right", glove), "glove")
    driver.open()
    sender = sending(writes := start())
    received, cpu_s = 0, time.thread_time()
    while (samples := driver.read(0.1)) or sender.is_alive():
        received += len(samples)
    share = (time.thread_time() - cpu_s) * 7 * RATE_HZ / len(writes)
    driver.close()
    return f"{received} of {len(writes)} samples, {driver.lost} counted lost, {share:.1%} of a core"


def node_load(glove, start, best_effort):
    """The glove's node runs here, and a subscriber in another process counts its messages."""
    import rclpy

    from vihand.process import finish_starting
    from vihand.ros.node import starting_ros
    from vihand.ros.nodes.glove import GloveNode

    rig = Rig(gloves={"right": glove}).model_dump_json()
    with starting_ros(["--ros-args", "-p", f"rig:='{rig}'"]):
        node = GloveNode()
    finish_starting()
    command = [sys.executable, __file__, "count", *["--best-effort"] * best_effort]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as counter:
        counter.stdout.readline()
        sender = sending(writes := start())
        cpu_s, end_s = time.process_time(), time.monotonic() + len(writes) / (7 * RATE_HZ)
        node.run(lambda: time.monotonic() > end_s and not sender.is_alive())
        share = (time.process_time() - cpu_s) * 7 * RATE_HZ / len(writes)
        node.run(lambda: counter.poll() is not None)
        received = counter.stdout.read().strip()
    node.close()
    node.destroy_node()
    rclpy.shutdown()
    return f"{received} of {len(writes)} messages, {share:.1%} of a core"


def count(best_effort):
    from sensor_msgs.msg import Imu

    from vihand.ros import qos
    from vihand.ros.node import LoopNode

    node, heard_s = LoopNode("counter"), []
    profile = qos.best_effort(200) if best_effort else qos.reliable(200)
    for topic in (imu_topic("right", site) for site in SITES):
        node.subscribe(Imu, topic, lambda *_: heard_s.append(time.monotonic()), profile)
    node.run(lambda: all(s.get_publisher_count() for s in node.subscriptions))
    time.sleep(1)
    print("ready", flush=True)
    began_s = time.monotonic()
    node.run(lambda: time.monotonic() > (heard_s[-1] + 2 if heard_s else began_s + 20))
    print(len(heard_s))


def rate(seconds, node, best_effort):
    for name in [node] if node else DRIVERS:
        with tempfile.TemporaryDirectory() as folder:
            glove, start = emulated(name, Path(folder), round(seconds * RATE_HZ))
            load = node_load(glove, start, best_effort) if node else driver_load(glove, start)
            print(f"{name:10}", load)


def broad(data):
    for path in sorted(data.glob("imu_broad/*.npz")):
        with tempfile.TemporaryDirectory() as folder:
            errors = emulators.inclination_errors_deg(np.load(path), Path(folder))
        print(f"{path.stem:40} driver {errors['driver']:.3f}°, VQF {errors['vqf']:.3f}°")


def charuco(data):
    import tomllib

    board, folder = Board(4, 5, 54), data / "charuco_4cam"
    sightings, cpu_s = Sightings(board), time.process_time()
    for frames in sources.recorded(sorted(folder.glob("*.mp4")), None)[1]:
        sightings.add(frames)
    ours, moments = calibrate_cameras(sightings), sightings.moments
    print(f"Fit: {overall_error_px(ours):.2f} px in {time.process_time() - cpu_s:.1f} s of CPU")
    for name, result in ours.items():
        print(f"  {name}: {result.describe()}")
    authors = {}
    for index, camera in tomllib.loads((folder / "camera_array.toml").read_text())[
        "cameras"
    ].items():
        lens = Intrinsics.from_K(*camera["size"], np.array(camera["matrix"]), camera["distortions"])
        T = inverse(transform(camera["rotation"], camera["translation"]))
        authors[f"cam_{index}"] = replace(ours[f"cam_{index}"], intrinsics=lens, T_first_camera=T)
    first_half = calibrate_cameras(replace(sightings, moments=moments[:36]))
    by_speed = sorted(sightings.best_moments(), key=speed_px_s)
    slow = by_speed[: len(by_speed) // 5]
    print("Corners triangulated one by one, with no allowance for timing:")
    for label, results, scored in [
        ("ours", ours, moments),
        ("the authors'", authors, moments),
        ("ours, on the slowest fifth", ours, slow),
        ("the authors', on the slowest fifth", authors, slow),
        ("ours from the first 36 moments, on the rest", first_half, moments[36:]),
    ]:
        errors_px = np.concatenate([e for m in scored for e in reprojected_px(board, m, results)])
        print(
            f"  {label}: median {np.median(errors_px):.2f} px, mean {errors_px.mean():.2f} px, "
            f"squares {square_sizes_mm(board, scored, results).mean():.2f} mm"
        )


def speed_px_s(moment):
    return max(np.linalg.norm(seen.flow[0], axis=1).mean() for seen in moment.values())


def reprojected_px(board, moment, results):
    points_m = triangulate(board, moment, results)
    for name, seen in moment.items():
        lens, T_camera_first = results[name].intrinsics, inverse(results[name].T_first_camera)
        pixels = project(
            apply(T_camera_first, points_m[seen.ids]), lens.K, np.array(lens.distortion)
        )
        errors_px = np.linalg.norm(pixels - seen.pixels, axis=1)
        yield errors_px[np.isfinite(errors_px)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["rate", "broad", "charuco", "count"])
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared/data"))
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--node", choices=DRIVERS)
    parser.add_argument("--best-effort", action="store_true")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)  # The gloves are silent before and after each run.
    if arguments.what == "rate":
        rate(arguments.seconds, arguments.node, arguments.best_effort)
    elif arguments.what == "count":
        count(arguments.best_effort)
    else:
        {"broad": broad, "charuco": charuco}[arguments.what](arguments.data)
