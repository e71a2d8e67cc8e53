"""The list of gestures that a recording prompts for, and a folder name for each take."""

import os
import re
from itertools import count
from pathlib import Path

from pydantic import Field

from vihand.resources import resource_path
from vihand.rig.section import Document, Section
from vihand.rig.yaml_file import load_yaml_model


class Gesture(Section):
    name: str = Field(min_length=1)
    prompt: str = ""


class _GestureFile(Document):
    gestures: list[Gesture] = Field(min_length=1)


def load_gestures(path: str | Path | None = None) -> list[Gesture]:
    """By default, the fifteen of the VIHand data set."""
    return load_yaml_model(path or resource_path("config/gestures.yaml"), _GestureFile).gestures


def take_stem(subject: str, gesture: str) -> str:
    return "_".join(re.findall(r"[\w-]+", f"{subject[:24]} {gesture[:32]}")) or "take"


def unused_take_path(folder: str | Path, subject: str, gesture: str) -> Path:
    """FOLDER/SUBJECT_GESTURE_N. Whatever the two texts hold, it lies directly in `folder`."""
    paths = (Path(folder, f"{take_stem(subject, gesture)}_{number}") for number in count(1))
    return next(path for path in paths if not os.path.lexists(path))
