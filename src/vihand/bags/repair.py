"""Makes a cut-off recording a valid bag again, and keeps every byte of the original."""

import os
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import zstandard

from vihand.bags import metadata
from vihand.bags.backlog import rescue
from vihand.bags.mcap_file import McapFile
from vihand.bags.sqlite_file import SqliteFile
from vihand.bags.storage import BagStorage
from vihand.bags.writer import is_being_written
from vihand.errors import InputError, VihandError

ORIGINAL_SUFFIX = ".original"


@dataclass
class Repair:
    changed: bool
    message_count: int
    duration_s: float
    originals: list[Path]  # The damaged files, under new names


def repair(path: str | Path) -> Repair:
    """A damaged file is copied, the copy is checked, and only then do the two change names."""
    path = Path(path)
    _finish_interrupted_swap(path)
    with BagStorage(path) as bag:
        if any(is_being_written(file_path) for file_path in bag.file_paths):
            raise InputError(f"{path} is still being recorded. Stop the recorder first.")
        rescue(bag)
        originals = [
            _replace_by_copy(file, file_path)
            for file, file_path in zip(bag.files, bag.file_paths)
            if not file.complete
        ]
    with BagStorage(path) as bag:
        message_count = sum(topic.count for topic in bag.topics.values())
        stale = bag.path.is_dir() and not _is_described(bag, message_count)
        if stale:
            originals += _rewrite_metadata(bag)
        duration_s = (bag.end_ns - bag.start_ns) / 1e9
        return Repair(stale or bool(originals), message_count, duration_s, originals)


def _replace_by_copy(file: McapFile | SqliteFile, path: Path) -> Path:
    if file.path != path:
        raise InputError(
            f"{path} is packed and cut off. Unpack it with `zstd -d`, move metadata.yaml out of "
            "the folder, and repair the bag again."
        )
    draft = path.with_name(f"{path.name}.part")
    try:
        draft.unlink(missing_ok=True)
        file.copy_readable(draft)
        with draft.open("rb") as stream:
            os.fsync(stream.fileno())
        if not type(file)(draft).complete:
            raise OSError("the copy is incomplete")
        original = _set_aside(path)
        draft.rename(path)
        return original
    except OSError as error:
        raise VihandError(
            f"{path} was left as it is, since no repaired copy could be written: {error}. "
            f"The folder must be writable, with {path.stat().st_size / 1e6:.0f} MB free."
        ) from None
    finally:
        draft.unlink(missing_ok=True)


def _is_described(bag: BagStorage, message_count: int) -> bool:
    """Whether rosbag2 would find every message, for which it goes by metadata.yaml alone."""
    has_every_file = bag.listed_names == [path.name for path in bag.file_paths]
    return has_every_file and bag.information.get("message_count") == str(message_count)


def _rewrite_metadata(bag: BagStorage) -> list[Path]:
    paths, compression_mode = bag.file_paths, ""
    if any(path.suffix == ".zstd" for path in paths):
        paths, compression_mode = [_packed(path) for path in paths], "FILE"
    spans = [replace(file.span, name=path.name) for file, path in zip(bag.files, paths)]
    first = next((m for file in bag.files for m in file.messages(bag.topics)), None)
    if first is not None and first.data[:1] != b"\0":
        compression_mode = "MESSAGE"
    old, storage = bag.path / metadata.METADATA_FILE, bag.files[0].storage
    originals = [_set_aside(old)] if old.exists() else []
    metadata.write_metadata(
        bag.path, storage, spans, bag.topics.values(), bag.details, compression_mode
    )
    return originals


def _packed(path: Path) -> Path:
    """rosbag2 reads only bags with every file packed or none, and a kill leaves the last loose."""
    if path.suffix == ".zstd":
        return path
    packed = path.with_name(f"{path.name}.zstd")
    if packed.exists():
        _set_aside(packed)
    with path.open("rb") as source, packed.open("xb") as target:
        zstandard.ZstdCompressor().copy_stream(source, target, path.stat().st_size)
        target.flush()
        os.fsync(target.fileno())
    return packed


def _set_aside(path: Path) -> Path:
    names = (f"{path.name}{ORIGINAL_SUFFIX}{number or ''}" for number in count())
    return path.rename(next(p for p in map(path.with_name, names) if not p.exists()))


def _finish_interrupted_swap(path: Path) -> None:
    folder = path if path.is_dir() else path.parent
    for draft in [*folder.glob("*.mcap.part"), *folder.glob("*.db3.part")]:
        target = draft.with_suffix("")
        if not target.exists() and target.with_name(target.name + ORIGINAL_SUFFIX).exists():
            draft.rename(target)
