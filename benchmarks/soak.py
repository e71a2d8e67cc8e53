"""Whether the live graph lasts, recovers, and leaves nothing behind.

    python benchmarks/soak.py [long_run [MINUTES]|cycles [RUNS]|recovery [SECONDS]]

Each starts `vihand launch capture rig:=demo`. `cycles` counts every new file in /dev/shm, so
nothing else should use that meanwhile.
"""

import random
import tempfile
import time
from pathlib import Path

import psutil
from graph import FRAMES, SETTLE_S, capture, frame_meshes
from live import run_cases, timing

from vihand.bags.messages import hand_topic
from vihand.ros.dds import SHARED_MEMORY

MESH, POSES = hand_topic("right", "mesh"), hand_topic("right", "joint_states")
PARTS = 10
FRESH_NS = 20_000_000  # A node that is killed may have sent one more sample.


def long_run(minutes=30):
    """Each figure is a list, with a value for each tenth of the run."""
    rows, seconds = [], minutes * 60 / PARTS
    with capture("demo", ["right"]) as launch:
        launch.until(lambda: launch.heard[MESH])
        launch.wait(SETTLE_S)
        for _ in range(PARTS):
            percents, processes = launch.load(seconds), launch.processes()
            row = timing("mesh", frame_meshes(launch, "right"), seconds)
            row["joint_states_hz"] = len(launch.heard[POSES]) / seconds
            row["estimator_cpu_percent"] = percents["estimator_right"]
            row["estimator_cpu_ms_per_pose"] = (
                10 * percents["estimator_right"] / row["joint_states_hz"]
            )
            row |= {f"{name}_mb": each.memory_info().rss / 1e6 for name, each in processes.items()}
            row["open_files"] = sum(each.num_fds() for each in processes.values())
            row["threads"] = sum(each.num_threads() for each in processes.values())
            rows.append(row)
    figures = {name: [row[name] for row in rows] for name in rows[0]}
    return figures | {"restarts": launch.last_output.count("Starting it again")}


def cycles(runs=100):
    """Half are stopped once they track, and half at a random moment of their start."""
    rng, start_s = random.Random(0), 0.0
    left = dict.fromkeys(("processes", "ports", "files"), 0)
    unclean, stops_s = 0, []
    for run in range(runs):
        launch = capture("demo", ["right"])
        launch.receive(0)
        files_before = scratch_files()
        with launch:
            if run % 2:
                launch.until(launch.launcher.children)
                launch.wait(rng.uniform(0, start_s))
            else:
                launch.until(lambda: launch.heard[MESH])  # noqa: B023
                start_s = (time.time_ns() - launch.started_ns) / 1e9
            processes = launch.launcher.children(recursive=True)
            ports = {each.laddr for process in processes for each in process.net_connections()}
        left["processes"] += sum(process.is_running() for process in processes)
        left["ports"] += len(ports & {each.laddr for each in psutil.net_connections()})
        left["files"] += len(scratch_files() - files_before)
        unclean += launch.status != 0 or any(w in launch.last_output for w in ("Traceback", "kill"))
        stops_s.append(launch.stop_s)
    figures = {f"{name}_left": count for name, count in left.items()}
    return figures | {"runs": runs, "unclean_stops": unclean, "slowest_stop_s": max(stops_s)}


def scratch_files():
    """ROS's tracing library keeps two small files for good."""
    files = {*SHARED_MEMORY.iterdir(), *Path(tempfile.gettempdir()).glob("vihand-*")}
    return {file for file in files if not file.name.startswith("lttng-ust-wait")}


def recovery(seconds=3):
    """From each node's kill, and from the end of its stall, until frames and glove give poses."""
    figures = {}
    with capture("demo", ["right"]) as launch:
        launch.until(lambda: launch.heard[MESH])
        launch.wait(SETTLE_S)
        for name in launch.processes().keys() - {"launcher"}:
            node = launch.processes()[name]
            node.suspend()
            launch.wait(seconds)
            node.resume()
            figures[f"{name}_resumed_s"] = time_to_track_s(launch)
            node.kill()
            figures[f"{name}_killed_s"] = time_to_track_s(launch)
    return dict(sorted(figures.items()))


def time_to_track_s(launch):
    since_ns = time.time_ns()
    launch.heard.clear()

    def arrivals_ns():
        """Of the first fresh pose from a frame, and of the first from the glove."""
        by_frame = frame_meshes(launch, "right")
        frames_ns = {stamp_ns for stamp_ns, _ in launch.heard[FRAMES]}
        by_glove = [each for each in launch.heard[POSES] if each[0] not in frames_ns]
        return [
            next((at_ns for stamp_ns, at_ns in heard if stamp_ns > since_ns + FRESH_NS), None)
            for heard in (by_frame, by_glove)
        ]

    launch.until(lambda: all(arrivals_ns()))
    return (max(arrivals_ns()) - since_ns) / 1e9


if __name__ == "__main__":
    run_cases(__doc__, [recovery, cycles, long_run])
