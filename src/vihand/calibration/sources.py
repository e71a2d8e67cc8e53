"""Frames of one moment at a time: from a bag, from videos, or live from the rig's cameras."""

import re
import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from vihand.bags.layout import is_bag
from vihand.bags.messages import frame_with
from vihand.bags.reader import BagReader, Shot
from vihand.bags.video import PICTURE_SUFFIXES, count_images, read_images
from vihand.devices.background import reading
from vihand.devices.reconnect import Reconnecting
from vihand.devices.registry import camera_driver
from vihand.errors import InputError, check_choice
from vihand.rig.schema import MAX_CAMERAS, Camera, Rig
from vihand.samples import DEFAULT_CAMERA, Frame

MATCH_NS = 25_000_000  # Free-running cameras at 30 Hz are up to 17 ms apart.
LIVE_PERIOD_S = 0.2
LIVE_FRAMES_KEPT = 6
MAX_PHOTOS = 200  # A folder with more pictures holds a video's frames.
PHOTO_PERIOD_NS = 10**9  # So far apart that each is looked at, and no motion is seen between them

Moments = Generator[list[Frame], None, None]


def recorded(paths: Sequence[Path], rig: Rig | None) -> tuple[Rig, Moments]:
    """One bag, or a video or folder of pictures for each camera. The rig is made if need be."""
    if len(paths) == 1 and paths[0].exists() and is_bag(paths[0]):
        bag = BagReader(paths[0], rig)
        rig = rig or bag.rig()
        for name in bag.contents.cameras:
            check_choice(f"camera, in {paths[0]},", name, rig.cameras)
        return rig, (shot.frames for shot in bag.shots() if isinstance(shot, Shot))
    names = _camera_names(paths, rig)
    videos = {name: read_images(path) for name, path in zip(names, paths)}
    if all(path.is_dir() and (count_images(path) or 0) <= MAX_PHOTOS for path in paths):
        videos = {name: _as_photos(images) for name, images in videos.items()}
    rig = rig or Rig(
        cameras={
            name: Camera(driver="video", options={"file": str(path.absolute())})
            for name, path in zip(names, paths)
        }
    )
    return rig, _in_step([_frames(name, rig.cameras[name], videos[name]) for name in names])


def live(cameras: Mapping[str, Camera], seconds: float, period_s: float = LIVE_PERIOD_S) -> Moments:
    """Each camera is read in a thread of its own, so that none holds stale frames."""
    drivers = [Reconnecting(camera_driver(name, camera), name) for name, camera in cameras.items()]
    recent: list[deque[Frame]] = [deque(maxlen=LIVE_FRAMES_KEPT) for _ in drivers]
    end_s = time.monotonic() + seconds
    with reading(dict(zip(drivers, recent))) as stop:
        while not stop.wait(period_s) and time.monotonic() < end_s:
            yield _latest_moment([list(frames) for frames in recent])


def _latest_moment(recent: list[list[Frame]]) -> list[Frame]:
    fresh = [frames for frames in recent if frames and time.time_ns() - frames[-1].stamp_ns < 5e8]
    stamp_ns = min((frames[-1].stamp_ns for frames in fresh), default=0)
    nearest = [min(frames, key=lambda frame: abs(frame.stamp_ns - stamp_ns)) for frames in fresh]
    return [frame for frame in nearest if abs(frame.stamp_ns - stamp_ns) <= MATCH_NS]


def _as_photos(images: Iterable) -> Iterator:
    return ((index * PHOTO_PERIOD_NS, rgb) for index, (_, rgb) in enumerate(images))


def _frames(name: str, camera: Camera, images: Iterable) -> Iterator[Frame]:
    return (frame_with(camera.intrinsics, name, stamp_ns, rgb) for stamp_ns, rgb in images)


def _in_step(videos: list[Iterator[Frame]]) -> Moments:
    heads = {video: frame for video in videos if (frame := next(video, None))}
    while heads:
        stamp_ns = min(frame.stamp_ns for frame in heads.values())
        due = [
            video for video, frame in heads.items() if frame.stamp_ns - stamp_ns <= MATCH_NS // 2
        ]
        yield [heads[video] for video in due]
        for video in due:
            if frame := next(video, None):
                heads[video] = frame
            else:
                del heads[video]


def _camera_names(paths: Sequence[Path], rig: Rig | None) -> list[str]:
    """Files are named after their cameras: with several, order alone is too easily wrong."""
    if len(paths) > MAX_CAMERAS or any(path.suffix.lower() in PICTURE_SUFFIXES for path in paths):
        raise InputError(
            f"Give one video, or one folder of pictures, for each of up to {MAX_CAMERAS} cameras."
        )
    if len(paths) == 1 and (rig is None or len(rig.cameras) == 1):
        return list(rig.cameras) if rig else [DEFAULT_CAMERA]
    names = [re.sub(r"[^A-Za-z0-9]+", "_", path.stem)[:50].strip("_") for path in paths]
    names = [name if name[:1].isalpha() else f"{DEFAULT_CAMERA}{name}" for name in names]
    if len(set(names)) < len(names) or (rig and not set(names) <= set(rig.cameras)):
        wanted = f": {', '.join(rig.cameras)}" if rig else ""
        raise InputError(f"Give one bag, or name each video after its own camera{wanted}.")
    return names
