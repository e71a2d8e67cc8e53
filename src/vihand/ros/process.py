"""Starts a node's process."""

import logging
import multiprocessing
import os
import signal
import sys
from multiprocessing.process import BaseProcess
from pathlib import Path

from setproctitle import setproctitle

from vihand.bags.records import typestore
from vihand.ros.__main__ import main
from vihand.ros.graph import NodeSpec, node_command
from vihand.ros.install import STOP_SIGNALS, stop_signals_held

_DEFAULTS = {
    "RCUTILS_CONSOLE_OUTPUT_FORMAT": "[{name}] {message}",
    "SPT_NOENV": "1",  # Or setproctitle wipes /proc/PID/environ
}


def start(node: NodeSpec) -> BaseProcess:
    """vihand's own nodes run in a copy of the launcher, which has done most of their imports."""
    in_place = node.command == node_command(node.command[-1]) and _is_safe_to_copy()
    typestore()  # Each node would build it again.
    process = multiprocessing.get_context("fork").Process(target=_become, args=(node, in_place))
    with stop_signals_held():
        process.start()
    return process


def _is_safe_to_copy() -> bool:
    """Threads do not come along, and pyrealsense2 must not be loaded before rclpy."""
    threads = list(Path("/proc/self/task").glob("*"))
    return len(threads) == 1 and "pyrealsense2" not in sys.modules


def _become(node: NodeSpec, in_place: bool) -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    os.environ.update({key: text for key, text in _DEFAULTS.items() if key not in os.environ})
    name = f"__node:={node.name}"
    setproctitle(f"vihand_node {name}")
    os.environ.update(node.environment)
    arguments = ["--ros-args", "-r", name, *node.ros_arguments()]
    if not in_place:
        os.execvp(node.command[0], [*node.command, *arguments])
    logging.root.handlers.clear()
    sys.argv = ["vihand_node", node.command[-1], *arguments]
    main()
