"""Any rosbag2 bag as serialised messages: MCAP or sqlite3, split, compressed, bare or cut off."""

import logging
import shutil
import tempfile
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import zstandard
from mcap.writer import MCAP0_MAGIC

from vihand.bags import metadata
from vihand.bags.layout import STORAGE_SUFFIXES as STORAGE_SUFFIXES
from vihand.bags.layout import is_bag as is_bag
from vihand.bags.layout import is_storage
from vihand.bags.mcap_file import McapFile
from vihand.bags.ordering import natural_order
from vihand.bags.records import MAX_RECORD_BYTES, RawMessage, Topic, in_log_order
from vihand.bags.sqlite_file import SqliteFile
from vihand.errors import InputError

logger = logging.getLogger(__name__)
Self = TypeVar("Self", bound="BagStorage")


class BagStorage:
    """`path` is a bag's folder or one of its files. Nothing in the bag is changed.

    `topics` maps names to types and counts, `details` is the text stored with the take, and
    `start_ns` and `end_ns` are log times. They come from the files, as metadata can be stale.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        if not self.path.exists():
            raise InputError(f"{self.path} does not exist. Give a rosbag2 folder or file.")
        if self.path.name == metadata.METADATA_FILE:
            self.path = self.path.parent
        self.information = metadata.read_metadata(self.path)
        self.file_paths = self._find_files() if self.path.is_dir() else [self.path]
        self._unpacked: tempfile.TemporaryDirectory[str] | None = None
        self.files = [self._open(file_path) for file_path in self.file_paths]

        self.topics: dict[str, Topic] = {}
        for topic in (topic for file in self.files for topic in file.topics):
            self.topics.setdefault(topic.name, replace(topic, count=0)).count += topic.count
        span = metadata.whole_span(file.span for file in self.files)
        self.start_ns, self.end_ns = span.start_ns, span.end_ns

        self.details = dict(self.files[0].details)
        if isinstance(custom_data := self.information.get("custom_data"), dict):
            self.details |= {key: text for key, text in custom_data.items() if type(text) is str}
        metadata.check_version(self.details, self.path)

    @property
    def complete(self) -> bool:
        """False if a file was cut off."""
        return all(file.complete for file in self.files)

    @property
    def listed_names(self) -> list[str]:
        """The files in metadata.yaml. Old releases put the folder's first name in front."""
        listed = self.information.get("relative_file_paths")
        return [Path(n).name for n in listed if type(n) is str] if type(listed) is list else []

    def messages(self, topics: Collection[str] | None = None) -> Iterator[RawMessage]:
        """In log time order, with flat memory. Each call starts from the beginning."""
        wanted = set(self.topics if topics is None else topics)
        sources = ((file.span.start_ns, file.messages(wanted)) for file in self.files)
        for message in in_log_order(sources):
            if message.data.startswith(zstandard.FRAME_HEADER):  # CDR starts with a zero.
                message = message._replace(data=self._decompressed(message))
            yield message

    def close(self) -> None:
        if self._unpacked is not None:
            self._unpacked.cleanup()

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self.close()

    def _find_files(self) -> list[Path]:
        found = {file.name: file for file in self.path.iterdir() if is_storage(file)}
        names = self.listed_names
        if present := [found[name] for name in names if name in found]:
            for name in sorted(set(names) - set(found)):
                logger.warning(
                    "%s lacks its file %s, whose messages are left out.", self.path, name
                )
            return present
        if not found:
            raise InputError(f"{self.path} is no bag: it holds no .mcap or .db3 file.")
        # A recorder killed while it compressed a file leaves the whole one beside the packed one.
        whole = [f for f in found.values() if f.suffix != ".zstd" or f.stem not in found]
        return sorted(whole, key=natural_order)

    def _open(self, path: Path) -> McapFile | SqliteFile:
        if path.suffix.lower() == ".zstd":
            self._unpacked = self._unpacked or tempfile.TemporaryDirectory(prefix="vihand-")
            path = _unpack(path, Path(self._unpacked.name))
        return SqliteFile(path) if path.suffix.lower() == ".db3" else McapFile(path)

    def _decompressed(self, message: RawMessage) -> bytes:
        try:
            if zstandard.frame_content_size(message.data) <= MAX_RECORD_BYTES:
                return zstandard.decompress(message.data, MAX_RECORD_BYTES)
        except zstandard.ZstdError:
            pass
        raise InputError(f"A message on {message.topic} in {self.path} is damaged or over 1 GiB.")


def _unpack(packed: Path, folder: Path) -> Path:
    path = folder / packed.stem
    with packed.open("rb") as source:
        try:
            reader = zstandard.ZstdDecompressor().stream_reader(source, read_across_frames=True)
            if not (head := reader.read(16)).startswith((MCAP0_MAGIC, b"SQLite format 3")):
                raise InputError(f"{packed} holds no MCAP or sqlite3 file. Give a rosbag2 bag.")
            with path.open("wb") as target:
                target.write(head)
                shutil.copyfileobj(reader, target)
        except zstandard.ZstdError as error:
            raise InputError(f"{packed} cannot be unpacked: {error}.") from None
        except OSError as error:
            raise InputError(
                f"{packed} cannot be unpacked into {folder.parent}: {error.strerror}. "
                "Set TMPDIR to a folder with more room."
            ) from None
    return path
