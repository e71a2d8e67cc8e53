"""Times `vihand track` on 1080p video, as a whole process, beside a plain MediaPipe loop.

    python benchmarks/track.py VIDEO --mediapipe PYTHON

VIDEO is scaled to 1080p H.264 first. PYTHON is an interpreter that has mediapipe 0.10.21.
"""

import argparse
import re
import resource
import subprocess
import sys
import tempfile
import time
from fractions import Fraction
from pathlib import Path

import av

MEDIAPIPE_LOOP = """
import sys, cv2, mediapipe
hands = mediapipe.solutions.hands.Hands(max_num_hands=1)
video, found = cv2.VideoCapture(sys.argv[1]), 0
while (frame := video.read())[0]:
    found += bool(hands.process(cv2.cvtColor(frame[1], cv2.COLOR_BGR2RGB)).multi_hand_landmarks)
print("Found a hand in", found, "frames.")
"""


def write_1080p(source, target):
    """Returns the number of frames."""
    with av.open(source) as original, av.open(target, "w") as copy:
        stream = copy.add_stream("libx264", 30, options={"preset": "veryfast"})
        stream.width, stream.height = 1920, 1080
        for index, frame in enumerate(original.decode(video=0)):
            frame.pts, frame.time_base = index, Fraction(1, 30)
            copy.mux(stream.encode(frame))
        copy.mux(stream.encode())
    return index + 1


def timed(command):
    """Wall and CPU seconds, and the number of frames in which the command found a hand."""
    cpu_s, wall_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.monotonic()
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    cpu_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu_s
    return time.monotonic() - wall_s, cpu_s, int(re.search(r"hand in (\d+)", output)[1])


def figures(source, mediapipe_python, runs=3):
    """The two take turns, and the quickest run of each counts."""
    with tempfile.TemporaryDirectory() as folder:
        video, out = str(Path(folder, "1080p.mp4")), str(Path(folder, "poses.npz"))
        result = {"frames": write_1080p(str(source), video)}
        commands = {
            "vihand": [sys.executable, "-m", "vihand", "track", video, "--out", out],
            "mediapipe": [str(mediapipe_python), "-c", MEDIAPIPE_LOOP, video],
        }
        rounds = [[timed(command) for command in commands.values()] for _ in range(runs)]
    for name, (wall_s, cpu_s, found) in zip(commands, map(min, zip(*rounds))):
        result |= {f"{name}_s": wall_s, f"{name}_cpu_s": cpu_s, f"{name}_found": found}
    return result | {
        "speedup": result["mediapipe_s"] / result["vihand_s"],
        "cpu_speedup": result["mediapipe_cpu_s"] / result["vihand_cpu_s"],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video")
    parser.add_argument("--mediapipe", required=True)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    for name, value in figures(arguments.video, arguments.mediapipe, arguments.runs).items():
        print(f"{name}: {round(value, 2)}")


if __name__ == "__main__":
    main()
