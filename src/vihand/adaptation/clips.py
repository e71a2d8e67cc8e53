"""The footage that adaptation holds in memory, and what it has made of each picture so far."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from vihand.adaptation.clock import Clock
from vihand.bags.reader import BagReader
from vihand.bags.storage import is_bag
from vihand.dataset import Session, is_session, provenance
from vihand.errors import InputError, check_choice
from vihand.rig.schema import Rig
from vihand.samples import IMAGE_SIDE_LIMITS_PX, SIDES, Frame, ImuSample
from vihand.tracking.footage import Footage, open_footage
from vihand.tracking.glove import GloveHistory, GloveMoment
from vihand.training.recorded import short_name
from vihand.vifnet.runtime import Estimate

RUN_LENGTH = 10  # Shots that are kept or dropped together, so that each has neighbours
LONGER_SIDE_PX = 800
MOST_INPUTS, FEWEST_PICTURES, MOST_PICTURES = 50, 50, 800
_PICTURES_PER_MINUTE = 50
_RUNS_PER_HELD_OUT = 5

log = logging.getLogger(__name__)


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

    @property
    def description(self) -> str:
        """For a bundle's record, by which a withdrawal of consent finds it."""
        kind, name = "unlabelled footage", short_name(self.path)
        return provenance.describe(kind, name, self.subject) if self.subject else f"{kind}: {name}"

    def strips(self) -> list[list[Picture]]:
        """Each camera's pictures, in order."""
        pictures = pictures_of([self])
        return [[x for x in pictures if x.frame.camera == name] for name in self.rig.cameras]


def pictures_of(clips: Sequence[Clip]) -> list[Picture]:
    return [picture for clip in clips for moment in clip.moments for picture in moment.pictures]


def split(clips: Sequence[Clip]) -> tuple[list[Clip], list[Clip]]:
    """What to learn from, and every fifth run, which judges the result."""
    learned, aside = ([replace(clip, moments=[]) for clip in clips] for _ in range(2))
    numbers = count()
    for clip, *parts in zip(clips, learned, aside):
        for first, number in zip(range(0, len(clip.moments), RUN_LENGTH), numbers):
            parts[number % _RUNS_PER_HELD_OUT == 1].moments += clip.moments[first:][:RUN_LENGTH]
    return [x for x in learned if x.moments], [x for x in aside if x.moments]


def read_clips(
    paths: Sequence[Path], side: str | None, rig: Rig | None, clock: Clock
) -> list[Clip]:
    """As many pictures as there is time to label. What one input leaves goes to the next."""
    if side is not None:
        check_choice("side", side, SIDES)
    if len(paths) > MOST_INPUTS:
        raise InputError(f"Give at most {MOST_INPUTS} inputs, not {len(paths)}. A few are enough.")
    limit = min(round(_PICTURES_PER_MINUTE * (clock.minutes + 1.2)), MOST_PICTURES)
    clips: list[Clip] = []
    for k, path in enumerate(paths, 1):
        if (share := limit * k / len(paths) - len(pictures_of(clips))) > 0:
            clips.append(read_clip(path, side, rig, share, clock.after(0.1 / len(paths))))
        else:
            log.warning("%s is left out, as the others have all the pictures that fit.", path)
    if (held := len(pictures_of(clips))) < FEWEST_PICTURES or not split(clips)[1]:
        raise InputError(
            f"The footage is too short: it has {held} pictures, and adapting needs "
            f"{FEWEST_PICTURES}. Record ten seconds or more of the hand moving."
        )
    return [clip for clip in clips if clip.moments]


def read_clip(
    path: Path, side: str | None, rig: Rig | None, limit: float, out_of_time: Callable[[], bool]
) -> Clip:
    """About `limit` pictures at most, in runs spread evenly over what there is time to read."""
    with open_footage(path, side, rig) as footage:
        if not footage.rig.cameras:
            raise InputError(f"{path} has no camera images. Give footage that shows the hand.")
        stated = side or footage.rig.gloves or is_session(path)
        clip = Clip(path, _subject(path), footage.rig, footage.side if stated else None)
        most_runs = math.ceil(limit / RUN_LENGTH / len(footage.rig.cameras))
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
                log.warning("There was time to read only the first %d frames of %s.", k + 1, path)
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
    sides_px = frame.rgb.shape[:2]
    scale = max(LONGER_SIDE_PX / max(sides_px), IMAGE_SIDE_LIMITS_PX[0] / min(sides_px))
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
