"""The kinematics in a URDF. Meshes are never opened."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from scipy.spatial.transform import Rotation

from vihand.errors import InputError
from vihand.geometry.transforms import transform, unit

MAX_BYTES, MAX_TAGS, MAX_JOINTS = 16 << 20, 200_000, 1000
_MOVING_TYPES = ("revolute", "continuous", "prismatic")
_RIGID_TYPES = ("fixed", "floating", "planar")  # The last two can only carry the whole hand.


class Mimic(NamedTuple):
    joint: str
    multiplier: float
    offset: float


@dataclass(frozen=True, eq=False)
class Joint:
    name: str
    type: str
    parent: str
    child: str
    T_parent_joint: np.ndarray
    axis: np.ndarray
    lower: float
    upper: float
    max_speed: float  # 0 where the URDF states none
    mimic: Mimic | None

    @property
    def moves(self) -> bool:
        return self.type in _MOVING_TYPES

    @property
    def slides(self) -> bool:
        return self.type == "prismatic"

    def T_parent_child(self, position: float) -> np.ndarray:
        motion = self.axis * position
        if self.slides:
            return self.T_parent_joint @ transform(np.eye(3), motion)
        return self.T_parent_joint @ transform(Rotation.from_rotvec(motion).as_matrix(), 0 * motion)


class Urdf:
    def __init__(self, path: Path) -> None:
        self.path = path
        robot = _parse(path)
        self.links = dict.fromkeys(link.get("name", "") for link in robot.findall("link"))
        self.joints: dict[str, Joint] = {}
        self._above: dict[str, Joint] = {}
        if len(elements := robot.findall("joint")) > MAX_JOINTS:
            raise InputError(f"{path} has over {MAX_JOINTS} joints. Give the hand's own URDF.")
        for element in elements:
            try:
                joint = _joint(element)
            except ValueError as error:
                raise InputError(f"{path}, joint {element.get('name')}: {error}") from None
            if joint.name in self.joints or joint.child in self._above:
                raise InputError(
                    f"{path}: joint {joint.name} repeats another joint's name or child link. "
                    "Give each joint its own."
                )
            self.check_links([joint.parent, joint.child], f"joint {joint.name}")
            self.joints[joint.name] = self._above[joint.child] = joint
        self.moving = {name: joint for name, joint in self.joints.items() if joint.moves}

    def check_links(self, names: Iterable[str], named_by: str) -> None:
        if unknown := [name for name in names if name not in self.links]:
            parents = {joint.parent for joint in self.joints.values()}
            ends = [link for link in self.links if link not in parents]
            raise InputError(
                f"{self.path} has no link {', '.join(unknown)}, which {named_by} names. "
                f"Its end links are: {', '.join(ends) or 'none'}. Its other links are: "
                f"{', '.join(link for link in self.links if link in parents) or 'none'}."
            )

    def check_joints(self, names: Iterable[str], named_by: str) -> None:
        if unknown := [name for name in names if name not in self.moving]:
            raise InputError(
                f"{self.path} has no moving joint {', '.join(unknown)}, which {named_by} names. "
                f"It has: {', '.join(self.moving) or 'none'}."
            )

    def joints_to(self, link: str) -> list[Joint]:
        """From the root outwards."""
        joints: list[Joint] = []
        while link in self._above:
            joints.append(self._above[link])
            link = joints[-1].parent
            if len(joints) > len(self.joints):
                raise InputError(f"{self.path}: link {link} is in a loop. A URDF is a tree.")
        return joints[::-1]


def frames_along(joints: list[Joint], positions: Mapping[str, float]) -> np.ndarray:
    """Each joint's child link (N, 4, 4), in the frame of the first joint's parent."""
    frames = [np.eye(4)]
    for joint in joints:
        frames.append(frames[-1] @ joint.T_parent_child(positions.get(joint.name, 0.0)))
    return np.array(frames[1:])


def _parse(path: Path) -> ElementTree.Element:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if len(content) > MAX_BYTES or content.count(b"<") > MAX_TAGS:
        raise InputError(f"{path} has over {MAX_BYTES} bytes or {MAX_TAGS} tags. Is it a URDF?")
    try:
        robot = ElementTree.fromstring(content.lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        if b"<xacro:" in content:  # As when the prefix is not declared
            raise _is_xacro(path, []) from None
        raise InputError(f"{path} is not XML ({error}). Give the robot's URDF.") from None
    macros = {element.tag.partition("}")[2] for element in robot.iter() if "xacro}" in element.tag}
    if macros or any("${" in text for element in robot.iter() for text in element.attrib.values()):
        raise _is_xacro(path, [f"xacro:{name}" for name in sorted(macros)] or ["${...}"])
    if robot.tag != "robot":
        raise InputError(f"{path} starts with <{robot.tag}>, and a URDF with <robot>. Give a URDF.")
    return robot


def _is_xacro(path: Path, found: list[str]) -> InputError:
    evidence = f" (it has {', '.join(found)})" if found else ""
    return InputError(f"{path} is xacro{evidence}. Expand it first: xacro {path} > hand.urdf")


def _joint(element: ElementTree.Element) -> Joint:
    def text(tag: str, attribute: str, default: str = "") -> str:
        child = element.find(tag)
        return default if child is None else child.get(attribute, default)

    def numbers(tag: str, attribute: str, default: str) -> list[float]:
        given, count = text(tag, attribute, default), len(default.split())
        try:
            values = [float(word) for word in given.split()]
        except ValueError:
            values = []
        if len(values) != count or not all(map(math.isfinite, values)):
            raise ValueError(f'<{tag} {attribute}="{given}"> must look like "{default}".')
        return values

    if (kind := element.get("type")) not in _MOVING_TYPES + _RIGID_TYPES:
        raise ValueError(f"type {kind} is none of {', '.join(_MOVING_TYPES + _RIGID_TYPES)}.")
    R = Rotation.from_euler("xyz", numbers("origin", "rpy", "0 0 0")).as_matrix()
    axis = np.array(numbers("axis", "xyz", "1 0 0"))
    lower, upper, speed = (
        numbers("limit", key, "0.0")[0] for key in ("lower", "upper", "velocity")
    )
    if kind == "continuous":
        lower, upper = -math.pi, math.pi
    if kind in _MOVING_TYPES and not axis.any():
        raise ValueError('its axis is zero. Give it one, such as <axis xyz="0 0 1"/>.')
    mimic = None
    if leader := text("mimic", "joint"):
        (multiplier,), (offset,) = (
            numbers("mimic", "multiplier", "1"),
            numbers("mimic", "offset", "0"),
        )
        mimic = Mimic(leader, multiplier, offset)
    return Joint(
        name=element.get("name", ""),
        type=kind,
        parent=text("parent", "link"),
        child=text("child", "link"),
        T_parent_joint=transform(R, np.array(numbers("origin", "xyz", "0 0 0"))),
        axis=unit(axis),
        lower=lower,
        upper=upper,
        max_speed=max(speed, 0.0),
        mimic=mimic,
    )
