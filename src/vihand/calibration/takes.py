"""A hand's take, live or recorded: the glove's samples, and frames to track."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vihand.bags.reader import BagReader
from vihand.calibration import sources
from vihand.calibration.motion import GloveMotion, SeenMotion
from vihand.calibration.scripts import Script
from vihand.devices.background import reading
from vihand.devices.reconnect import Reconnecting
from vihand.devices.registry import glove_driver
from vihand.errors import DeviceError, InputError
from vihand.rig.schema import Glove, Rig
from vihand.samples import Frame, ImuSample

FRAME_POLL_S = 0.005
PATIENCE_S = 10.0  # For a glove to start


@dataclass
class Take:
    rig: Rig
    side: str
    moments: Iterator[list[Frame]]
    samples: list[ImuSample]  # Complete once `moments` has run out

    @property
    def glove(self) -> Glove:
        return next(glove for side, glove in self.rig.gloves.items() if side == self.side)

    def glove_motion(self) -> GloveMotion:
        for _ in self.moments:
            pass
        return GloveMotion(self.samples)

    def seen_motion(self) -> SeenMotion:
        """The tracker is given no glove, so that what it sees is independent of it."""
        from vihand.tracking.tracker import Tracker

        tracker = Tracker(self.side, rig=self.rig)
        seen = SeenMotion.tracked(tracker.track, self.moments)
        self.moments = iter(())  # The take ends here, if it is longer than is of use.
        return seen


@contextmanager
def recorded_take(path: Path, rig: Rig | None, side: str | None, cameras: bool) -> Iterator[Take]:
    samples: list[ImuSample] = []

    def moments(stream: Iterator[Any]) -> Iterator[list[Frame]]:
        for item in stream:
            if isinstance(item, ImuSample):
                samples.append(item)
            elif item.frames:
                yield item.frames

    if cameras:
        from vihand.tracking.footage import open_footage

        with open_footage(path, side, rig) as footage:
            yield Take(footage.rig, footage.side, moments(footage.stream), samples)
    else:
        with BagReader(path, rig) as bag:
            side = side or only_side(bag.rig())
            yield Take(bag.rig(), side, moments(bag.shots(side, cameras=[])), samples)


@contextmanager
def live_take(
    rig: Rig, side: Any, script: Script, say: Callable[[str], None], cameras: bool, glove: bool
) -> Iterator[Take]:
    """The script starts when `moments` is first read. Ctrl-C while waiting ends the take early."""
    samples: list[ImuSample] = []

    def moments() -> Generator[list[Frame], None, None]:
        drivers = [glove_driver(side, rig.gloves[side])] if glove else []
        links = {Reconnecting(driver, f"the {side} glove"): samples for driver in drivers}
        with reading(links) as stop:
            start_s = time.monotonic()
            while glove and not samples and not stop.wait(0.05):
                if time.monotonic() - start_s > PATIENCE_S:
                    raise DeviceError("No readings came from the glove. Try `vihand doctor`.")
            watched = sources.live(rig.cameras if cameras else {}, float("inf"), FRAME_POLL_S)
            with suppress(KeyboardInterrupt), closing(watched):
                yield from _following(script, say, watched, samples)

    with closing(moments()) as stream:
        yield Take(rig, side, stream, samples)


def only_side(rig: Rig) -> str:
    if len(rig.gloves) > 1:
        raise InputError("There are two gloves. Say which: --side right or --side left.")
    return next(iter(rig.gloves), "right")


def _following(
    script: Script, say: Callable[[str], None], watched: sources.Moments, samples: list[ImuSample]
) -> Iterator[list[Frame]]:
    last_ns = 0
    for step, (seconds, instruction) in enumerate(script):
        say(instruction)
        end_s = time.monotonic() + seconds
        for frames in watched:
            if frames and frames[0].stamp_ns > last_ns:
                last_ns = frames[0].stamp_ns
                yield frames
            if time.monotonic() >= end_s:
                break
        if step == 0:  # The first step is for getting ready.
            samples.clear()
