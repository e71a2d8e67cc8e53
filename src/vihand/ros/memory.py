"""A launch's own files: what each node must know after a restart, and when it last ran."""

import atexit
import json
import logging
import os
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from vihand.ros.dds import MEMORY_VARIABLE, SHARED_MEMORY

logger = logging.getLogger(__name__)


def launch_folder() -> Path:
    """A private folder until this process ends. It is in RAM, since a recording stalls disks."""
    parent = SHARED_MEMORY if SHARED_MEMORY.is_dir() else None
    folder = tempfile.mkdtemp(prefix="vihand-launch-", dir=parent)
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def heartbeat() -> None:
    """Tells the launcher, if there is one, that this node's loop still turns."""
    if path := os.environ.get(MEMORY_VARIABLE):
        with suppress(OSError):
            Path(f"{path}.beat").touch()


def last_heartbeat_ns(node_environment: Mapping[str, str]) -> int | None:
    with suppress(KeyError, OSError):
        return os.stat(f"{node_environment[MEMORY_VARIABLE]}.beat").st_mtime_ns
    return None


class Memory:
    """`value` is the last that was kept, or None. Without a launcher, it ends with the node."""

    def __init__(self) -> None:
        self._path = os.environ.get(MEMORY_VARIABLE, "")
        self._has_warned = False
        self.value: Any = None
        if os.path.exists(self._path):
            self.value = json.loads(Path(self._path).read_text())

    def keep(self, value: Any) -> None:
        is_new, self.value = value != self.value, value
        if not (is_new and self._path):
            return
        try:
            (draft := Path(f"{self._path}.part")).write_text(json.dumps(value))
            draft.replace(self._path)  # So that a kill leaves no half of it
        except OSError as error:
            if not self._has_warned:
                logger.warning(f"This node's state would not outlast a restart: {error}")
            self._has_warned = True
