"""What a bag holds, whatever its storage: topics, and serialised messages."""

import heapq
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from vihand.errors import InputError

if TYPE_CHECKING:
    from rosbags.typesys.store import Typestore

MAX_RECORD_BYTES = 2**30  # Of one message or chunk, unpacked

Logged = TypeVar("Logged", bound=tuple)


class RawMessage(NamedTuple):
    topic: str
    log_ns: int  # When the recorder received it
    data: bytes  # CDR, as DDS carries it


@dataclass
class Topic:
    name: str
    type: str
    qos: str = ""  # rosbag2's `offered_qos_profiles`, as YAML
    count: int = 0
    encoding: str = "cdr"
    type_hash: str = ""

    @property
    def latched(self) -> bool:
        """Whether late subscribers were given its last message (transient local durability)."""
        return "durability: 1" in self.qos or "durability: transient_local" in self.qos


@cache
def typestore() -> "Typestore":
    """The standard message types. Those that vihand reads are the same in every ROS 2 release."""
    from rosbags.typesys import Stores, get_typestore

    return get_typestore(Stores.ROS2_JAZZY)


def deserialize(data: bytes | memoryview, message_type: str) -> Any:
    from rosbags.serde import SerdeError

    try:
        return typestore().deserialize_cdr(data, message_type)
    except (SerdeError, AssertionError, IndexError, ValueError, struct.error) as error:
        raise InputError(f"A message is no valid {message_type}: {error}") from None


def header_stamp_ns(data: bytes | memoryview) -> int:
    """The stamp of a serialised message that starts with a Header; 0 if it is too short for one."""
    if len(data) < 12:
        return 0
    sec, nanosec = struct.unpack_from("<iI" if data[1] & 1 else ">iI", data, 4)
    return sec * 1_000_000_000 + nanosec


def in_log_order(sources: Iterable[tuple[int, Iterator[Logged]]]) -> Iterator[Logged]:
    """Merge ordered sources of tuples whose second field is the log time.

    Each source comes with its first time and is started only then, so few are open at once.
    """
    heap: list[tuple[int, int, Logged | None, Iterator[Logged]]] = [
        (start_ns, rank, None, source) for rank, (start_ns, source) in enumerate(sources)
    ]
    heapq.heapify(heap)
    while heap:
        _, rank, message, source = heap[0]
        if message is not None:
            yield message
        if (following := next(source, None)) is None:
            heapq.heappop(heap)
        else:
            heapq.heapreplace(heap, (following[1], rank, following, source))
