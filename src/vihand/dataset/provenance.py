"""How a network's `trained_on` names people, so that a withdrawal can find it."""

import json
from typing import Literal

from pydantic import BaseModel

DEPTH_STEM = "depth_v1"  # A network with other inputs or outputs takes another name.
DEPTH_RECORD_FILE = f"{DEPTH_STEM}.json"
ADAPTATION_REPORT, ADAPTATION_PICTURE = "report.json", "before_after.png"  # In an adapted bundle


class AdaptationReport(BaseModel):
    footage: list[str]  # What its picture may show


class DepthRecord(BaseModel):
    """It lies beside the annotator's depth network."""

    version: Literal[1] = 1
    trained_on: list[str] = []  # Those of the network it started from included


def describe(kind: str, source: str, subject: str) -> str:
    return f"{kind}: {source}{_suffix(subject)}"


def names_subject(entry: str, subject: str) -> bool:
    return entry.endswith(_suffix(subject))


def _suffix(subject: str) -> str:
    return f", subject {json.dumps(subject, ensure_ascii=False)}"
