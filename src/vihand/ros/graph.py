"""What a graph is made of. `vihand launch` and the files in launch/ both start these."""

import json
import logging
import math
import os
import signal
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from vihand.errors import InputError, check_choice
from vihand.rig.schema import Rig
from vihand.ros import dds
from vihand.ros.install import BAD_INPUT_STATUS, LAUNCHER_VARIABLE
from vihand.ros.memory import launch_folder

RESTARTS_PER_MINUTE = 5

logger = logging.getLogger(__name__)


class Role(Enum):
    """What a node's exit means for the others."""

    ESSENTIAL = auto()  # Restarted after a crash; if it cannot run, the graph fails.
    OPTIONAL = auto()  # Restarted after a crash; the graph goes on without it.
    LEADING = auto()  # The graph ends when it does.


class Fate(NamedTuple):
    message: str
    restart: bool = False
    graph_status: int | None = None  # Stop the graph, with this exit status


@dataclass
class NodeSpec:
    name: str
    command: list[str]
    parameters: Mapping[str, str | int | float | bool] = field(default_factory=dict)
    remappings: Mapping[str, str] = field(default_factory=dict)
    role: Role = Role.ESSENTIAL
    shared_memory_mib: int = 2  # Room for what it has published and others have yet to read
    stop_within_s: float = 1.5  # It is killed after that.
    environment: dict[str, str] = field(default_factory=dict)
    _crashes_s: list[float] = field(default_factory=list, init=False)

    def ros_arguments(self) -> list[str]:
        """Strings are quoted, since ROS reads each value as YAML."""
        arguments = ["--disable-external-lib-logs"]
        for name, value in self.parameters.items():
            arguments += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
        for old, new in self.remappings.items():
            arguments += ["-r", f"{old}:={new}"]
        return arguments

    def fate(self, status: int, now_s: float) -> Fate:
        """What to do now that the node has exited by itself."""
        if status == 0:
            ends_graph = self.role is Role.LEADING
            return Fate(
                f"The node {self.name} has finished.", graph_status=0 if ends_graph else None
            )
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        died = f"The node {self.name} died ({cause})"
        self._crashes_s = [*(then_s for then_s in self._crashes_s if now_s - then_s < 60), now_s]
        hopeless = status == BAD_INPUT_STATUS or len(self._crashes_s) > RESTARTS_PER_MINUTE
        if self.role is not Role.LEADING and not hopeless:
            return Fate(f"{died}. Starting it again.", restart=True)
        if self.role is Role.OPTIONAL:
            return Fate(f"{died}. Carrying on without it.")
        return Fate(f"{died}, so the graph stops. Its last message is above.", graph_status=1)


def node_command(kind: str) -> list[str]:
    """Runs the module of that name in `vihand.ros.nodes`."""
    return [sys.executable, "-m", "vihand.ros", kind]


def rig_node(name: str, kind: str, rig: Rig, **parameters: str | int | float | bool) -> NodeSpec:
    """Each node gets the whole rig as resolved here, so all agree even after a restart."""
    rig_json = rig.model_dump_json(exclude_defaults=True)
    return NodeSpec(name, node_command(kind), {**parameters, "rig": rig_json})


class Argument(NamedTuple):
    name: str
    default: str
    help: str


class Arguments(dict[str, str]):
    """Launch arguments are text; these read them as what they stand for."""

    def flag(self, name: str) -> bool:
        words = {"true": True, "false": False, "1": True, "0": False, "yes": True, "no": False}
        if self[name].lower() not in words:
            raise InputError(f"{name}:={self[name]} must be true or false.")
        return words[self[name].lower()]

    def number(self, name: str, lowest: float, highest: float) -> float:
        try:
            value = float(self[name])
        except ValueError:
            value = math.nan
        if not lowest <= value <= highest:
            raise InputError(f"{name}:={self[name]} must be a number from {lowest} to {highest}.")
        return value

    def path(self, name: str) -> str:
        """Absolute, or empty if unset. No shell expands the ~ after `name:=`."""
        if not self[name]:
            return ""
        path = os.path.abspath(os.path.expanduser(self[name]))
        if not os.path.exists(path):
            raise InputError(f"{name}:={self[name]} does not exist. Check the path.")
        return path


DISCOVERY = Argument(
    "discovery", "", f"localhost or subnet. Unset: {dds.RANGE_VARIABLE}, or else localhost"
)


@dataclass(frozen=True)
class Graph:
    summary: str
    own_arguments: tuple[Argument, ...]
    build: Callable[[Arguments], list[NodeSpec]]

    @property
    def arguments(self) -> tuple[Argument, ...]:
        return (*self.own_arguments, DISCOVERY)

    def nodes(self, given: Mapping[str, str]) -> list[NodeSpec]:
        defaults = {argument.name: argument.default for argument in self.arguments}
        for name in given:
            check_choice("launch argument", name, defaults)
        arguments = Arguments(defaults | dict(given))
        environment = _environment(arguments["discovery"].lower())
        nodes = self.build(arguments)
        segments_mib = dds.affordable_mib([node.shared_memory_mib for node in nodes])
        folder = launch_folder()
        for node, segment_mib in zip(nodes, segments_mib):
            node.environment |= environment | {dds.SEGMENT_VARIABLE: str(segment_mib)}
            node.environment[dds.MEMORY_VARIABLE] = str(folder / node.name)
        _tell_of_reach(arguments["discovery"].lower(), os.environ | environment)
        return nodes


def _environment(discovery: str) -> dict[str, str]:
    environment = {LAUNCHER_VARIABLE: str(os.getpid())}
    if discovery:
        check_choice("discovery range", discovery, ("localhost", "subnet"))
    if discovery == "subnet":
        environment[dds.RANGE_VARIABLE] = "SUBNET"
    if discovery == "localhost" or dds.stays_on_host(os.environ | environment):
        environment[dds.RANGE_VARIABLE] = "LOCALHOST"
        environment |= {name: "" for name in dds.PEER_VARIABLES if name in os.environ}
    return environment


def _tell_of_reach(discovery: str, environment: Mapping[str, str]) -> None:
    if openings := dds.openings(environment):
        cause = "discovery:=subnet" if discovery else ", ".join(openings)
        logger.warning(
            f"This graph is open beyond this host ({cause}): others on the network can see its "
            "images and call its services. To close it, launch with discovery:=localhost."
        )
    elif discovery == "subnet":
        logger.warning(f"discovery:=subnet has no effect while {dds.LOCALHOST_ONLY_VARIABLE}=1.")
