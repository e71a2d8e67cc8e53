"""Recorded input of any kind, as one stream of shots and IMU samples."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from vihand.bags.layout import is_bag
from vihand.bags.messages import Shot, frame_with
from vihand.errors import InputError
from vihand.reading_ahead import read_ahead
from vihand.rig.schema import Camera, Rig
from vihand.samples import DEFAULT_CAMERA, SIDES, Frame, ImuSample

SHOTS_AHEAD = 4
MAX_BATCH = 256

logger = logging.getLogger(__name__)


@dataclass
class Footage:
    rig: Rig  # The cameras that the shots come from
    side: str
    shot_count: int | None  # For showing progress
    stream: Iterator[Shot | ImuSample]


@contextmanager
def open_footage(path: Path, side: str | None = None, rig: Rig | None = None) -> Iterator[Footage]:
    """With no `side`, it is that of a bag's only glove, and otherwise right.

    Each kind of input has a function that turns it into a `Footage`, and that imports its reader:
    loading all of them would hold up every short clip.
    """
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a video, pictures, a bag or a session.")
    with ExitStack() as stack:
        if path.is_dir() and _is_session(path):
            footage = _from_session(path, side, rig or Rig())
        elif is_bag(path):
            footage = _from_bag(path, side, rig, stack)
        else:
            footage = _from_images(path, side or SIDES[0], rig or Rig())
        if not any(camera.pose for camera in footage.rig.cameras.values()):
            footage.rig.world_frame = None  # Nothing places the camera in it.
        batches = read_ahead(_up_to_each_shot(footage.stream), SHOTS_AHEAD)
        footage.stream = chain.from_iterable(stack.enter_context(closing(batches)))
        yield footage


def _is_session(path: Path) -> bool:
    from vihand.dataset import is_session

    return is_session(path)


def _from_images(path: Path, side: str, rig: Rig) -> Footage:
    from vihand.bags import video

    own = Camera(driver="video", options={"file": str(path.absolute())})
    cameras = rig.cameras or {DEFAULT_CAMERA: own}
    name = next(iter(cameras)) if len(cameras) == 1 else path.stem
    if name not in cameras:
        raise InputError(
            f"The rig has the cameras {', '.join(cameras)}, and {path} could be from any. "
            "Name it after its camera, or give a rig with that camera alone."
        )
    shots = (
        Shot(stamp_ns, [frame_with(cameras[name].intrinsics, name, stamp_ns, rgb)])
        for stamp_ns, rgb in video.read_images(path)
    )
    alone = {"cameras": {name: cameras[name]}, "gloves": {}}
    return Footage(rig.model_copy(update=alone), side, video.count_images(path), shots)


def _from_bag(path: Path, side: str | None, given: Rig | None, stack: ExitStack) -> Footage:
    from vihand.bags.reader import BagReader

    bag = stack.enter_context(BagReader(path, given))
    rig = bag.rig()
    side = side or (next(iter(rig.gloves)) if len(rig.gloves) == 1 else SIDES[0])
    if not bag.complete:
        logger.warning("%s was cut off. It is read up to the cut.", bag.path)
    if rig.gloves and side not in rig.gloves:
        logger.warning("%s has no %s glove, so only its cameras are used.", bag.path, side)
    for name in list(rig.cameras)[1:]:
        if rig.cameras[name].pose is None or rig.cameras[name].intrinsics is None:
            logger.warning("Camera %s is left out: give its pose and intrinsics in a rig.", name)
            del rig.cameras[name]

    stream = bag.shots(side, rig.cameras)
    if rig.cameras:
        first_topic = bag.contents.cameras[next(iter(rig.cameras))].color
    elif sites := bag.contents.gloves.get(side):
        site, first_topic = next(iter(sites.items()))
        stream = _with_empty_shots(stream, site)
    else:
        raise InputError(
            f"{bag.path} has no colour images and no /glove/{side}/SITE/imu. "
            f"Its topics are: {', '.join(bag.topics) or 'none'}."
        )
    return Footage(rig, side, bag.topics[first_topic].count, stream)


def _from_session(path: Path, side: str | None, given: Rig) -> Footage:
    """From its images and IMU samples. Its labels play no part."""
    from vihand.bags.contents import overlaid_rig
    from vihand.dataset import Session

    session = Session(path)
    rig = overlaid_rig(session.info.rig, given)
    cameras, side = session.chosen(rig.cameras), side or session.info.side
    if side != session.info.side:
        logger.warning("%s has no %s glove, so only its cameras are used.", session.path, side)

    def stream() -> Iterator[Shot | ImuSample]:
        for item in session.shots(cameras=cameras):
            if isinstance(item, Shot):
                yield item._replace(frames=[with_lens(frame) for frame in item.frames])
            elif side == session.info.side:
                yield item

    def with_lens(frame: Frame) -> Frame:
        lens = rig.cameras[frame.camera].intrinsics
        return frame_with(lens, frame.camera, frame.stamp_ns, frame.rgb, frame.depth)

    return Footage(rig, side, len(session), stream())


def _with_empty_shots(samples: Iterable[Any], site: str) -> Iterator[Shot | ImuSample]:
    """For a glove alone: a shot for each sample of `site`, once the others of that time are in."""
    due_ns = None
    for sample in samples:
        if due_ns is not None and sample.stamp_ns != due_ns:
            yield Shot(due_ns, [])
            due_ns = None
        yield sample
        if sample.site == site:
            due_ns = sample.stamp_ns
    if due_ns is not None:
        yield Shot(due_ns, [])


def _up_to_each_shot(stream: Iterable[Shot | ImuSample]) -> Iterator[list[Shot | ImuSample]]:
    """Handing each IMU sample from thread to thread alone would cost more than reading it."""
    items = []
    for item in stream:
        items.append(item)
        if isinstance(item, Shot) or len(items) == MAX_BATCH:
            yield items
            items = []
    yield items
