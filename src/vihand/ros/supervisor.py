"""Runs a graph's nodes as processes, with no need for ROS's launch system."""

import logging
import os
import signal
import time
from collections.abc import Iterable

from vihand.process import finish_starting
from vihand.ros import dds, process
from vihand.ros.graph import NodeSpec
from vihand.ros.install import STOP_SIGNALS
from vihand.ros.memory import last_heartbeat_ns

_POLL_S = 0.05
_STALLED_S = 2.5

logger = logging.getLogger(__name__)


class _Running:
    def __init__(self, node: NodeSpec) -> None:
        self.node = node
        self._beat_ns = last_heartbeat_ns(node.environment)  # Of an earlier life, if any
        self._quiet_polls: int | None = None  # Polls, not time, since Ctrl-Z stops this too
        self.process = process.start(node)

    def check_pulse(self) -> None:
        """A stalled node is named, but not killed: it may be in a debugger, or saving a take."""
        limit = round(_STALLED_S / _POLL_S)
        if (beat_ns := last_heartbeat_ns(self.node.environment)) != self._beat_ns:
            if (self._quiet_polls or 0) >= limit:
                logger.info(f"The node {self.node.name} is running again.")
            self._beat_ns, self._quiet_polls = beat_ns, 0
        elif self._quiet_polls is not None:
            self._quiet_polls += 1
            if self._quiet_polls == limit:
                logger.warning(
                    f"The node {self.node.name} has stalled. If it stays so, "
                    f"`kill -9 {self.process.pid}` has it started again."
                )


def run_graph(nodes: Iterable[NodeSpec]) -> int:
    """Block until Ctrl-C or the graph's end, and return an exit status. For the main thread."""
    signals: list[int] = []
    handlers = {n: signal.signal(n, lambda number, _: signals.append(number)) for n in STOP_SIGNALS}
    files_before = dds.shared_memory_files()
    running: list[_Running] = []
    try:
        for node in nodes:
            running.append(_Running(node))
        finish_starting()
        while running:
            time.sleep(_POLL_S)
            if signals:
                break
            if (status := _attend_to(running)) is not None:
                return status
        return 0
    finally:
        _stop(running)
        dds.remove_abandoned_files(files_before)
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _attend_to(running: list[_Running]) -> int | None:
    for each in list(running):
        if (status := each.process.exitcode) is None:
            each.check_pulse()
            continue
        running.remove(each)
        fate = each.node.fate(status, time.monotonic())
        logger.log(logging.ERROR if status else logging.INFO, fate.message)
        if fate.graph_status is not None:
            return fate.graph_status
        if fate.restart:
            running.append(_Running(each.node))
    return None


def _stop(running: list[_Running]) -> None:
    asked_s = time.monotonic()
    for each in running:
        if each.process.is_alive() and each.process.pid:
            each.process.terminate()
            os.kill(each.process.pid, signal.SIGCONT)  # A suspended node would never hear it.
    while alive := [each for each in running if each.process.is_alive()]:
        for each in alive:
            if time.monotonic() - asked_s > each.node.stop_within_s:
                each.process.kill()
                each.process.join()
                logger.warning(f"The node {each.node.name} did not stop in time, and was killed.")
        time.sleep(0.01)
