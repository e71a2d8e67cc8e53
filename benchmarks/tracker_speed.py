"""The Python API's CPU time on one core, beside MediaPipe Hands on the same pictures.

    python benchmarks/tracker_speed.py VIDEO --mediapipe PYTHON

VIDEO shows a right hand throughout. PYTHON is an interpreter that has mediapipe 0.10.21.
The glove's readings are made from the tracker's own poses.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

import vihand
from vihand.bags.video import read_images
from vihand.geometry.camera import assumed_intrinsics
from vihand.hand.skeleton import SITE_JOINTS
from vihand.sim.sensor import add_noise
from vihand.sim.stills import draw_empty
from vihand.training.sources import stock_backgrounds

SIZE_PX = (640, 360)
K = assumed_intrinsics(*SIZE_PX)
STEP_NS, BLOCK = 10_000_000, 20

# Answers each picture's number with the CPU seconds that it took, and whether it had a hand.
PEER = """
import sys, time, mediapipe, numpy
pictures, hands = numpy.load(sys.argv[1]), mediapipe.solutions.hands.Hands(max_num_hands=1)
for line in sys.stdin:
    start_s = time.process_time()
    found = bool(hands.process(pictures[int(line)]).multi_hand_landmarks)
    print(time.process_time() - start_s, int(found), flush=True)
"""
FIRST_POSE = """
import sys, numpy, vihand
rgb, K = numpy.load(sys.argv[1]).values()
vihand.Tracker().track(vihand.Frame(0, rgb, K)).vertices
"""
PEER_FIRST_POSE = """
import sys, numpy, mediapipe
mediapipe.solutions.hands.Hands(max_num_hands=1).process(numpy.load(sys.argv[1])["rgb"])
"""


@contextmanager
def one_core():
    """From the start, or OpenCV sizes its threads for more, and their spinning counts."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


@one_core()
def figures(video, peer):
    pictures, rng = pictures_of(video), np.random.default_rng(0)
    rooms = [draw_empty(rng, SIZE_PX, stock_backgrounds()) for _ in range(8)]
    empty = np.array([add_noise(rng, np.roll(x, k, 1), 2) for x in rooms for k in range(30)])
    returns = pictures[::3].copy()  # The hand comes and goes with every picture.
    returns[::2] = 128
    return {
        "tracking": tracking(video, peer),
        "finding": race(returns, peer, timed=slice(1, None, 2)),
        "empty": race(empty, peer),
        "glove_step_ms": glove_step_ms(glove_readings(pictures)),
    }


@one_core()
def tracking(video, peer):
    pictures = pictures_of(video)
    return race(pictures, peer, glove_readings(pictures))


def pictures_of(video):
    return np.array([cv2.resize(rgb, SIZE_PX) for _, rgb in islice(read_images(video), 600)])


def glove_step_ms(readings):
    tracker, times_s = vihand.Tracker(), []
    for k, reading in enumerate(readings):
        start_s = time.process_time()
        feed(tracker, k * STEP_NS, reading)
        assert tracker.pose_at(k * STEP_NS) or not reading
        times_s.append(time.process_time() - start_s)
    return 1e3 * np.mean(times_s[BLOCK:])


def race(pictures, peer, readings=None, timed=slice(None)):
    """The two take turns, a block at a time. The first block warms them up."""
    tracker, ours, theirs = vihand.Tracker(), [], []
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, pictures)
        with subprocess.Popen([peer, "-c", PEER, file.name], **pipes) as rival:
            for first in range(0, len(pictures) - BLOCK + 1, BLOCK):
                for k in range(first, first + BLOCK):
                    start_s = time.process_time()
                    for tick in range(3 * k - 2, 3 * k + 1):
                        feed(tracker, tick * STEP_NS, readings[k] if readings else [])
                    pose = tracker.track(vihand.Frame(3 * k * STEP_NS, pictures[k], K))
                    found = pose is not None and len(pose.vertices) > 0
                    ours.append([time.process_time() - start_s, found])
                for k in range(first, first + BLOCK):
                    os.write(rival.stdin.fileno(), b"%d\n" % k)
                    theirs.append([*map(float, rival.stdout.readline().split())])
    means = np.hstack([ours, theirs])[BLOCK:][timed].mean(axis=0) * (1e3, 100, 1e3, 100)
    names = "vihand_ms", "vihand_found_percent", "mediapipe_ms", "mediapipe_found_percent"
    result = dict(zip(names, means.tolist()))
    return result | {"speedup": result["mediapipe_ms"] / result["vihand_ms"]}


def start_up(video, peer, runs=3):
    """Seconds from starting Python to the first pose, at best."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "picture.npz")
        np.savez(path, rgb=cv2.resize(next(iter(read_images(video)))[1], SIZE_PX), K=K)
        commands = {
            "vihand_s": [sys.executable, "-c", FIRST_POSE, path],
            "mediapipe_s": [peer, "-c", PEER_FIRST_POSE, path],
            "help_s": [Path(sys.executable).with_name("vihand"), "--help"],
        }
        return {name: min(wall_s(x) for _ in range(runs)) for name, x in commands.items()}


def wall_s(command):
    start_s = time.monotonic()
    subprocess.run(command, check=True, capture_output=True)
    return time.monotonic() - start_s


def glove_readings(pictures):
    tracker, readings = vihand.Tracker(), []
    for k, rgb in enumerate(pictures):
        pose = tracker.track(vihand.Frame(3 * k * STEP_NS, rgb, K))
        joints = ({"wrist": 0} | SITE_JOINTS).items() if pose else ()
        turns = [(site, Rotation.from_matrix(pose.rotations[joint])) for site, joint in joints]
        readings.append([(site, R.as_quat(), R.inv().apply([0, 0, 9.81])) for site, R in turns])
    return readings


def feed(tracker, stamp_ns, reading):
    for site, quat_xyzw, accel in reading:
        tracker.add_imu(vihand.ImuSample(site, stamp_ns, quat_xyzw, accel))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("--mediapipe", required=True)
    arguments = vars(parser.parse_args()).values()
    for name, value in (figures(*arguments) | start_up(*arguments)).items():
        print(f"{name}: {value}")


if __name__ == "__main__":
    main()
