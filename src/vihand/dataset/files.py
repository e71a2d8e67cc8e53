"""Reading and writing a data set's files, so that a kill leaves each whole or absent."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, ValidationError

from vihand.drafts import replacing
from vihand.errors import InputError
from vihand.rig.yaml_file import mistakes, prefixed

_DAMAGE = (
    *(OSError, ValueError, KeyError, TypeError, AttributeError, IndexError, RecursionError),
    *(EOFError, zipfile.BadZipFile, zlib.error),
)
Model = TypeVar("Model", bound=BaseModel)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _DAMAGE as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"Cannot read {path} ({cause}). Restore it, or make it again.") from None


def save_arrays(path: Path, arrays: dict[str, Any]) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, **arrays)


def load_arrays(path: Path, *names: str) -> dict[str, np.ndarray]:
    with reading(path), np.load(path) as stored:
        return {name: stored[name] for name in names}


def save_json(path: Path, model: BaseModel) -> None:
    with replacing(path) as draft:
        draft.write_text(model.model_dump_json(indent=2) + "\n", encoding="utf-8")


def load_json(path: Path, model: type[Model]) -> Model:
    with reading(path):
        text = path.read_text(encoding="utf-8-sig")
    try:
        return model.model_validate_json(text)
    except ValidationError as error:
        found = (f"{path}: {prefixed(keys, text)}" for keys, text in mistakes(model, error))
        raise InputError("\n".join(found)) from None
