"""A bag's `metadata.yaml`, and what vihand stores with a take."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from vihand.bags.layout import METADATA_FILE
from vihand.bags.records import Topic
from vihand.errors import InputError
from vihand.rig.yaml_tree import parse_tree

ROOT_KEY = "rosbag2_bagfile_information"
ROSBAG2_VERSION = 8  # The last with numeric QoS, which old and new rosbag2 releases both parse.
MAX_METADATA_BYTES = 16 * 2**20

# A take's details are text, kept in `custom_data` and, against a crash, at the head of each file.
DETAILS_RECORD = "vihand"
VERSION_KEY, VERSION = "vihand_version", "1"
RIG_KEY = "rig"


@dataclass
class FileSpan:
    """One storage file of a bag, and the log times that it covers."""

    name: str
    count: int = 0
    start_ns: int = 0
    end_ns: int = 0

    def include(self, start_ns: int, end_ns: int, count: int = 1) -> None:
        self.start_ns = min(self.start_ns, start_ns) if self.count else start_ns
        self.end_ns = max(self.end_ns, end_ns)
        self.count += count


def whole_span(files: Iterable[FileSpan]) -> FileSpan:
    whole = FileSpan("")
    for file in files:
        if file.count:
            whole.include(file.start_ns, file.end_ns, file.count)
    return whole


def offered_qos(latched: bool) -> str:
    """Reliable, keeping the last ten, in the numbers of rmw's enumerations."""
    never = {"sec": 9223372036, "nsec": 854775807}
    profile = {
        "history": 1,
        "depth": 10,
        "reliability": 1,
        "durability": 1 if latched else 2,
        "deadline": dict(never),
        "lifespan": dict(never),
        "liveliness": 1,
        "liveliness_lease_duration": dict(never),
        "avoid_ros_namespace_conventions": False,
    }
    return yaml.safe_dump([profile], sort_keys=False).strip()


def write_metadata(
    folder: Path,
    storage: str,
    files: Sequence[FileSpan],
    topics: Iterable[Topic],
    details: Mapping[str, str],
    compression_mode: str = "",
) -> None:
    """All at once or not at all: a bag with this file is a finished one."""
    topics = list(topics)
    # Version 9 names the QoS policies, and nests them where 8 has a string of numbers.
    named_qos = any(re.search(r"reliability: *[a-z]", topic.qos) for topic in topics)
    information = {
        "version": 9 if named_qos else ROSBAG2_VERSION,
        "storage_identifier": storage,
        **_span_fields(whole_span(files)),
        "topics_with_message_count": [
            {
                "topic_metadata": {
                    "name": topic.name,
                    "type": topic.type,
                    "serialization_format": topic.encoding,
                    "offered_qos_profiles": _profiles(topic.qos) if named_qos else topic.qos,
                    "type_description_hash": topic.type_hash,
                },
                "message_count": topic.count,
            }
            for topic in topics
        ],
        "compression_format": "zstd" if compression_mode else "",
        "compression_mode": compression_mode,
        "relative_file_paths": [file.name for file in files],
        "files": [{"path": file.name, **_span_fields(file)} for file in files],
        "custom_data": dict(details),
        "ros_distro": os.environ.get("ROS_DISTRO", ""),
    }
    draft = folder / f"{METADATA_FILE}.part"
    try:
        with draft.open("w", encoding="utf-8") as stream:
            yaml.safe_dump({ROOT_KEY: information}, stream, sort_keys=False, allow_unicode=True)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(folder / METADATA_FILE)
    finally:
        draft.unlink(missing_ok=True)


def read_metadata(folder: Path) -> dict[str, Any]:
    """Empty where the file is missing or damaged, as after a crash: the storage files suffice.

    Every value is text, as rosbag2 writes a subject such as 007 without quotes.
    """
    path = folder / METADATA_FILE
    if not path.is_file() or path.stat().st_size > MAX_METADATA_BYTES:
        return {}
    try:
        information = parse_tree(path.read_bytes(), scalar=str).value[ROOT_KEY]
    except (yaml.YAMLError, KeyError, TypeError):
        return {}
    return information if isinstance(information, dict) else {}


def check_version(details: Mapping[str, str], path: Path) -> None:
    if details.get(VERSION_KEY, VERSION) != VERSION:
        raise InputError(
            f"{path} is a take of version {details[VERSION_KEY]}, and this vihand reads version "
            f"{VERSION}. Update vihand."
        )


def _profiles(qos: str) -> Any:
    try:
        return parse_tree(qos.encode()).value or []
    except yaml.YAMLError:  # With none, rosbag2 plays the topic with its defaults.
        return []


def _span_fields(span: FileSpan) -> dict[str, Any]:
    return {
        "starting_time": {"nanoseconds_since_epoch": span.start_ns},
        "duration": {"nanoseconds": span.end_ns - span.start_ns},
        "message_count": span.count,
    }
