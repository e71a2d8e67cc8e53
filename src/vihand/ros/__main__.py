"""Runs one node: `python -m vihand.ros KIND --ros-args ...`, or `ros2 run vihand vihand_node KIND`.

A module in `vihand.ros.nodes` is a kind, and defines `NODE`, a LoopNode.
"""

import os
import pkgutil
import signal
import sys
import time
from contextlib import closing
from importlib import import_module
from typing import Any

from vihand.errors import VihandError, check_choice
from vihand.process import finish_starting, prepare_process
from vihand.ros import nodes
from vihand.ros.install import (
    BAD_INPUT_STATUS,
    LAUNCHER_VARIABLE,
    STOP_SIGNALS,
    require_ros,
)

_VIEW_DELAY_S, _VIEW_NICENESS = 1.5, 5  # Starting and drawing it must not hold up tracking.


class _StopRequest:
    """A signal ends a node that is starting, but lets a running one finish its step."""

    def __init__(self) -> None:
        self.signalled = self.running = False
        self._launcher = int(os.environ.get(LAUNCHER_VARIABLE, 0))
        for number in STOP_SIGNALS:
            signal.signal(number, self._on_signal)

    def __call__(self) -> bool:
        return self.signalled or self._launcher not in (0, os.getppid())

    def _on_signal(self, *_: Any) -> None:
        self.signalled = True
        if not self.running:
            os._exit(0)  # An exception would be swallowed by an import or by the compiler.


def main() -> None:
    stop = _StopRequest()
    prepare_process()
    # A bag names the message packages to import, so none may come from the current folder.
    sys.path[:] = [folder for folder in sys.path if folder != os.getcwd()]
    kind = sys.argv[1] if len(sys.argv) > 1 else ""
    if kind == "view":
        os.nice(_VIEW_NICENESS)
        time.sleep(_VIEW_DELAY_S)
    try:
        _run(kind, stop)
    except (VihandError, OSError) as error:
        print(f"[{kind}] {error}", file=sys.stderr)
        sys.exit(BAD_INPUT_STATUS)
    sys.stdout.flush()
    os._exit(0)  # All is closed. Unloading numba and OpenVINO would take most of a second.


def _run(kind: str, stop: _StopRequest) -> None:
    check_choice("node", kind, [module.name for module in pkgutil.iter_modules(nodes.__path__)])
    require_ros()
    import rclpy

    node_class = import_module(f"{nodes.__name__}.{kind}").NODE
    try:
        node = node_class()
        finish_starting()
        stop.running = True
        with closing(node):
            node.run(stop)
        node.destroy_node()
    finally:
        rclpy.try_shutdown()


if __name__ == "__main__":
    main()
