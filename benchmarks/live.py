"""What the graph benchmarks share: `vihand launch` as a process, and a node that watches it."""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict

import numpy as np
import psutil
from diagnostic_msgs.msg import DiagnosticArray

from vihand.bags.records import header_stamp_ns
from vihand.ros import qos
from vihand.ros.install import require_ros
from vihand.ros.node import LoopNode

PATIENCE_S = 300  # The first start compiles the solver.


class Launch(LoopNode):
    """Subscribe with `watch`, then run `vihand launch ARGUMENTS` for the length of a `with`."""

    def __init__(self, *arguments):
        require_ros()
        os.environ.setdefault("ROS_DOMAIN_ID", "17")
        super().__init__("benchmark")
        self._command = [sys.executable, "-m", "vihand", "launch", *arguments]
        self.heard = defaultdict(list)  # By topic: each message's stamp and arrival, in ns
        self.figures = {}  # By the name of each status on /diagnostics: its latest values
        self.subscribe(DiagnosticArray, "/diagnostics", self._on_report, qos.reliable(50), False)

    def __enter__(self):
        self._log = tempfile.TemporaryFile("a+")
        self.started_ns = time.time_ns()
        self.launcher = psutil.Popen(
            self._command, stdin=subprocess.DEVNULL, stdout=self._log, stderr=self._log
        )
        return self

    def __exit__(self, *_):
        asked_s = time.monotonic()
        if self.launcher.poll() is None:
            self.launcher.send_signal(signal.SIGINT)
        self.status = self.launcher.wait()
        self.stop_s = time.monotonic() - asked_s
        self.last_output = self.output
        self._log.close()
        self.destroy_node()

    @property
    def output(self):
        self._log.seek(0)
        return self._log.read()

    def watch(self, message_type, topic):
        def note(data, _):
            self.heard[topic].append((header_stamp_ns(data), time.time_ns()))

        self.subscribe(message_type, topic, note, qos.reliable(10))

    def until(self, condition, within_s=PATIENCE_S):
        deadline_s = time.monotonic() + within_s
        while not condition():
            if self.launcher.poll() is not None or time.monotonic() > deadline_s:
                raise RuntimeError(f"The graph stopped or gave nothing:\n{self.output}")
            self.receive(0.05)

    def wait(self, seconds):
        end_s = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end_s, seconds + 1)

    def processes(self):
        """By node name."""
        nodes = {
            " ".join(p.cmdline()).partition("__node:=")[2]: p for p in self.launcher.children()
        }
        return {"launcher": self.launcher} | {t.split()[0]: p for t, p in nodes.items() if t}

    def load(self, seconds):
        """Forget what was heard and listen afresh. Gives each process's percentage of a core."""
        processes = self.processes()
        self.heard.clear()
        for process in processes.values():
            process.cpu_percent()
        self.wait(seconds)
        return {name: process.cpu_percent() for name, process in processes.items()}

    def _on_report(self, message, _):
        for status in message.status:
            self.figures[status.name] = {each.key: float(each.value) for each in status.values}


def timing(name, heard, seconds):
    """The rate, and the latency from the stamp, of an entry of `Launch.heard`."""
    median_ms, worst_ms = np.percentile(np.diff(heard) / 1e6, [50, 99]) if heard else [np.nan] * 2
    return {
        f"{name}_hz": len(heard) / seconds,
        f"{name}_median_ms": float(median_ms),
        f"{name}_p99_ms": float(worst_ms),
    }


def run_cases(description, cases):
    """A command line for functions that return figures. Each takes one number, its size."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    by_name = {case.__name__: case for case in cases}
    parser.add_argument("case", nargs="?", choices=by_name, help="Unset: each in turn")
    parser.add_argument("size", nargs="?", type=int, help="Its seconds, minutes or runs")
    options = parser.parse_args()
    for case in [by_name[options.case]] if options.case else cases:
        print(case.__name__, flush=True)
        for name, value in (case(options.size) if options.size else case()).items():
            print(f"  {name:36}{np.round(value, 2).tolist()}", flush=True)
