"""YAML as plain lists and dicts, with the line of every entry.

It is built from the parser's events, so that no tag can run code, limits apply before memory is
spent, and scalars read as people mean them: `1e-3` is a number, while `no` and a serial number
with a leading zero stay text.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

MAX_DEPTH = 32
MAX_VALUES = 100_000  # With every alias written out

_OPENCV_MATRIX = "tag:yaml.org,2002:opencv-matrix"  # A plain mapping, like a matrix of ROS's
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,30})")
_FLOAT = re.compile(r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?")


@dataclass(slots=True)
class Node:
    value: Any
    line: int
    children: dict[Any, "Node"] = field(default_factory=dict)
    size: int = 1
    depth: int = 0


def _scalar(text: str) -> Any:
    if _INTEGER.fullmatch(text):
        return int(text)
    if _FLOAT.fullmatch(text):
        return float(text)
    return _WORDS.get(text.lower(), text)


def parse_tree(content: bytes, scalar: Callable[[str], Any] = _scalar) -> Node:
    """`scalar` reads each value that has no quotes. Raises yaml.YAMLError."""
    # OpenCV and OpenVINS start their files with a directive that no other parser accepts.
    content = re.sub(rb"(?m)^(\xef\xbb\xbf)?%YAML:1\.0", b"", content, count=1)
    events = yaml.parse(content, yaml.CSafeLoader)
    documents = [
        _Builder(events, scalar).node(next(events), 0)
        for event in events
        if isinstance(event, yaml.DocumentStartEvent)
    ]
    documents = [document for document in documents if document.value is not None]
    if len(documents) > 1:
        raise _refusal(documents[1].line, "a second document starts here; remove the `---`")
    return documents[0] if documents else Node(None, 1)


class _Builder:
    def __init__(self, events: Iterator[Any], scalar: Callable[[str], Any]) -> None:
        self._events, self._scalar = events, scalar
        self._anchors: dict[str, Node] = {}
        self._values = 0

    def node(self, event: Any, depth: int) -> Node:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise _refusal(line, f"*{event.anchor} has no finished &{event.anchor} above it")
            node = self._anchors[event.anchor]
            self._admit(line, node.size, depth + node.depth)
            return Node(node.value, line, node.children, node.size, node.depth)
        if event.tag not in (None, _OPENCV_MATRIX):
            raise _refusal(line, f"the tag {event.tag} is not allowed; write a plain value")
        values_before = self._values
        self._admit(line, 1, depth)
        if isinstance(event, yaml.ScalarEvent):
            node = Node(event.value if event.style else self._scalar(event.value), line)
        elif isinstance(event, yaml.SequenceStartEvent):
            items = list(self._members(depth))
            node = Node([item.value for item in items], line, dict(enumerate(items)))
        else:
            entries = self._entries(depth)
            node = Node({key: entry.value for key, entry in entries.items()}, line, entries)
        node.size = self._values - values_before
        node.depth = max((child.depth + 1 for child in node.children.values()), default=0)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _members(self, depth: int) -> Iterator[Node]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield self.node(event, depth + 1)

    def _entries(self, depth: int) -> dict[Any, Node]:
        entries: dict[Any, Node] = {}
        members = self._members(depth)
        for key, entry in zip(members, members):
            if isinstance(key.value, list | dict):
                raise _refusal(key.line, "a key must be a name")
            if key.value in entries:
                first = entries[key.value].line
                raise _refusal(key.line, f"{key.value!r} is already on line {first}; remove one")
            entries[key.value] = Node(entry.value, key.line, entry.children, 1, entry.depth)
        if merged := entries.pop("<<", None):
            for base in merged.children.values() if isinstance(merged.value, list) else [merged]:
                if not isinstance(base.value, dict):
                    raise _refusal(merged.line, "<< needs an alias of a mapping, such as *base")
                entries |= {key: node for key, node in base.children.items() if key not in entries}
        return entries

    def _admit(self, line: int, values: int, depth: int) -> None:
        self._values += values
        if self._values > MAX_VALUES:
            raise _refusal(line, f"there are over {MAX_VALUES} values, counting those of aliases")
        if depth > MAX_DEPTH:
            raise _refusal(line, f"this is nested over {MAX_DEPTH} levels deep")


def _refusal(line: int, problem: str) -> yaml.MarkedYAMLError:
    mark = yaml.Mark("", 0, line - 1, 0, None, 0)
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)
