"""Every headline speed beside its peer, in one run of about five minutes on an idle machine.

    python benchmarks/headline.py VIDEO --mediapipe PYTHON

VIDEO shows a right hand throughout. PYTHON is an interpreter that has mediapipe 0.10.21.
"""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import graph
import track
import tracker_speed

from vihand.dataset.datasheet import markdown_table


def in_own_process(function, *arguments, **environment):
    with patch.dict(os.environ, environment), ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def beside(title, figures, unit):
    ours, theirs = figures[f"vihand_{unit}"], figures[f"mediapipe_{unit}"]
    return [title, f"{ours:.2f} {unit}", f"{theirs:.2f} {unit}", f"{theirs / ours:.2f}×"]


def live(title, figures, prefix=""):
    rate_hz, median_ms, worst_ms = (
        figures[f"{prefix}mesh_{x}"] for x in ("hz", "median_ms", "p99_ms")
    )
    text = f"{rate_hz:.1f} Hz, {median_ms:.1f} ms (99%: {worst_ms:.1f})"
    return [title, f"{text}, {figures['cpu_percent']:.0f}% of a core", "", ""]


def rows(video, peer):
    api = in_own_process(tracker_speed.figures, video, peer)
    yield beside("A frame and its IMU samples, to the mesh", api["tracking"], "ms")
    limited = in_own_process(tracker_speed.tracking, video, peer, ONEDNN_MAX_CPU_ISA="AVX2")
    yield beside("The same, with vihand limited to AVX2", limited, "ms")
    yield beside("Finding a lost hand", api["finding"], "ms")
    yield beside("An empty scene", api["empty"], "ms")
    yield ["A step of the glove alone", f"{api['glove_step_ms']:.2f} ms", "", ""]
    yield beside("vihand track on 1080p video", track.figures(video, peer), "s")
    start = tracker_speed.start_up(video, peer)
    yield beside("From starting Python to the first pose", start, "s")
    yield ["vihand --help", f"{start['help_s']:.2f} s", "", ""]
    yield [
        "From vihand launch to the first pose",
        f"{graph.start_up()['first_pose_s']:.2f} s",
        "",
        "",
    ]
    yield live("Live, one camera and one glove", graph.one_camera())
    yield live("Live, five cameras", graph.five_cameras())
    both = graph.two_hands()
    yield from (live(f"Live, two hands: the {x}", both, f"{x}_") for x in ("right", "left"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("--mediapipe", required=True)
    measured = rows(*vars(parser.parse_args()).values())
    print(markdown_table(["Path", "vihand", "MediaPipe", "Speed-up"], measured))


if __name__ == "__main__":
    main()
