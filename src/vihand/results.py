"""The .npz files that commands write. Each names its format, and replaces no other kind of file."""

import tempfile
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vihand.drafts import replacing
from vihand.errors import InputError

ZIP_DAMAGE = (ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)


class ResultFormat(NamedTuple):
    name: str
    version: int

    def check_output(self, path: Path) -> None:
        """Raise now if `save` would, before the work is done."""
        if path.suffix.lower() != ".npz":
            raise InputError(f"{path} must end in .npz.")
        if path.exists() and not self._may_replace(path):
            raise InputError(f"{path} exists and holds no {self.name}. Choose another name.")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=path.parent).close()
        except OSError as error:
            raise InputError(
                f"Cannot write {path}: {error.strerror}. Choose another folder."
            ) from None

    def save(self, path: Path, arrays: Mapping[str, Any]) -> None:
        """All at once or not at all."""
        self.check_output(path)
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez(file, format=self.name, version=self.version, **arrays)

    def _may_replace(self, path: Path) -> bool:
        """An empty file too, as when a script has made it to reserve its name."""
        try:
            if path.is_file() and not path.stat().st_size:
                return True
            with zipfile.ZipFile(path) as archive, archive.open("format.npy") as entry:
                return entry.read(1024).endswith(self.name.encode("utf-32-le"))
        except (OSError, KeyError, *ZIP_DAMAGE):
            return False


POSES = ResultFormat("vihand poses", 1)
ROBOT_POSITIONS = ResultFormat("vihand robot positions", 1)
