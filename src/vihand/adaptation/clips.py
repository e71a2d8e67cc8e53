"""The footage that adaptation holds in memory, and what it has made of each picture so far."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np

from vihand.bags.reader import BagReader
from vihand.bags.storage import is_bag
from vihand.dataset import Session, is_session
from vihand.rig.schema import Rig
from vihand.samples import Frame, ImuSample
from vihand.tracking.footage import Footage, open_footage
from vihand.tracking.glove import GloveHistory, GloveMoment
from vihand.vifnet.runtime import Estimate

RUN_LENGTH = 10  # Shots that are kept or dropped together, so that each has neighbours
LONGER_SIDE_PX = 800
_RUNS_PER_HELD_OUT = 5


@dataclass(eq=False)
class Picture:
    frame: Frame
    seen: Estimate | None = None  # The pseudo-label p̂
    label: Estimate | None = None  # What the network is taught: p̂, corrected
    score: float = math.inf  # C, in half-widths of the crop. Lower is more trusted.
    trusted: bool = False


@dataclass(eq=False)
class Moment:
    pictures: list[Picture]
    glove: GloveMoment | None


@dataclass(eq=False)
class Clip:
    path: Path
    subject: str | None
    rig: Rig
    side: str | None  # None where the footage does not say
    moments: list[Moment] = field(default_factory=list)

    def strips(self) -> list[list[Picture]]:
        """Each camera's pictures, in order."""
        pictures = pictures_of([self])
        return [[x for x in pictures if x.frame.camera == name] for name in self.rig.cameras]

    def split(self) -> tuple["Clip", "Clip"]:
        """What to learn from, and every fifth run, which judges the result."""
        parts: tuple[list[Moment], list[Moment]] = [], []
        for k, moment in enumerate(self.moments):
            parts[k // RUN_LENGTH % _RUNS_PER_HELD_OUT == 1].append(moment)
        return replace(self, moments=parts[0]), replace(self, moments=parts[1])


def pictures_of(clips: Sequence[Clip]) -> list[Picture]:
    return [picture for clip in clips for moment in clip.moments for picture in moment.pictures]


def read_clip(
    path: Path, side: str | None, rig: Rig | None, limit: int, out_of_time: Callable[[], bool]
) -> Clip:
    """About `limit` pictures at most, in runs spread evenly over what there is time to read."""
    with open_footage(path, side, rig) as footage:
        stated = side or footage.rig.gloves or is_session(path)
        clip = Clip(path, _subject(path), footage.rig, footage.side if stated else None)
        most_runs = max(math.ceil(limit / RUN_LENGTH / max(len(footage.rig.cameras), 1)), 3)
        runs: dict[int, list[Moment]] = {}
        period = 1
        for k, (frames, glove) in enumerate(_shots(footage)):
            if (number := k // RUN_LENGTH) % period == 0:
                pictures = [Picture(_shrunk(frame)) for frame in frames]
                runs.setdefault(number, []).append(Moment(pictures, glove))
            if len(runs) > 2 * most_runs:
                period *= 2
                runs = {number: run for number, run in runs.items() if number % period == 0}
            if len(runs) >= most_runs and (k + 1) % RUN_LENGTH == 0 and out_of_time():
                break
    ordered = list(runs.values())
    chosen = np.linspace(0, len(runs) - 1, min(most_runs, len(runs))).round().astype(int)
    clip.moments = [moment for k in chosen for moment in ordered[k]]
    return clip


def _shots(footage: Footage) -> Iterator[tuple[list[Frame], GloveMoment | None]]:
    gloves = footage.rig.gloves
    history = GloveHistory(next((gloves[x] for x in gloves if x == footage.side), None), window=64)
    for item in footage.stream:
        if isinstance(item, ImuSample):
            history.add(item)
        elif item.frames:
            yield item.frames, history.at(item.stamp_ns)


def _shrunk(frame: Frame) -> Frame:
    scale = LONGER_SIDE_PX / max(frame.rgb.shape[:2])
    if scale >= 1:
        return frame
    shift_px = (scale - 1) / 2  # Pixel centres are at whole numbers.
    K = np.array([[scale, 0, shift_px], [0, scale, shift_px], [0, 0, 1]]) @ frame.K
    rgb = cv2.resize(frame.rgb, None, None, scale, scale, cv2.INTER_AREA)
    if (depth := frame.depth) is not None:
        depth = cv2.resize(depth, None, None, scale, scale, cv2.INTER_NEAREST_EXACT)
    return replace(frame, rgb=rgb, K=K, depth=depth)


def _subject(path: Path) -> str | None:
    if is_session(path):
        return Session(path).info.subject
    if is_bag(path):
        with BagReader(path) as bag:
            return bag.details.get("subject")
    return None
