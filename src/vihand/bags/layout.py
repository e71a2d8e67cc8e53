"""The names of a bag's files. Telling a bag from a video loads none of the readers."""

from pathlib import Path

METADATA_FILE = "metadata.yaml"
STORAGE_SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")


def is_bag(path: Path) -> bool:
    candidates = path.iterdir() if path.is_dir() else [path]
    return any(is_storage(file) or file.name == METADATA_FILE for file in candidates)


def is_storage(path: Path) -> bool:
    """macOS leaves a `._NAME` beside each file that it copies to another disk."""
    return path.name.lower().endswith(STORAGE_SUFFIXES) and not path.name.startswith("._")
