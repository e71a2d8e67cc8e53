"""RGB images and their stamps, from a video or a folder of pictures."""

import logging
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from vihand.bags.messages import to_8_bit
from vihand.bags.ordering import natural_order
from vihand.errors import InputError
from vihand.samples import IMAGE_SIDE_LIMITS_PX

PICTURE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")
ASSUMED_RATE_HZ = 30
MAX_PICTURE_BYTES = 2**30
_QUARTER_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
# Cameras write titles in any encoding. PyAV 19 accepts that unasked, and has dropped the option.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}
_ADVICE = {
    ".bag": "vihand reads ROS 2 bags. Convert a ROS 1 bag: rosbags-convert --src OLD.bag --dst NEW",
    # FFmpeg would decode a single tile of these.
    ".heic": "Export it as JPEG.",
    ".heif": "Export it as JPEG.",
}

logger = logging.getLogger(__name__)


def read_images(path: str | Path) -> Iterator[tuple[int, np.ndarray]]:
    """Rising stamps in nanoseconds from 0, each with an upright (H, W, 3) uint8 RGB image.

    A video gives its own stamps. Pictures have none, and are taken to be 1/30 s apart.
    """
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a video, a picture or a folder of pictures.")
    if not (paths := _pictures_at(path)):
        return _read_video(path)
    return ((index * 10**9 // ASSUMED_RATE_HZ, read_picture(p)) for index, p in enumerate(paths))


def count_images(path: Path) -> int | None:
    """For showing progress: a video's header may be wrong or silent."""
    if paths := _pictures_at(path):
        return len(paths)
    with _open_video(path) as container:
        return container.streams.best("video").frames or None


def picture_paths(folder: Path) -> list[Path]:
    paths = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in PICTURE_SUFFIXES and not path.name.startswith(".")
    ]
    if not paths:
        raise InputError(f"{folder} holds no pictures ({', '.join(PICTURE_SUFFIXES)}) and no bag.")
    return sorted(paths, key=natural_order)


def read_picture(path: Path) -> np.ndarray:
    """Turned as its EXIF data says, and without alpha."""
    if path.stat().st_size > MAX_PICTURE_BYTES:
        raise InputError(f"{path} is over {MAX_PICTURE_BYTES} bytes. Is it the right file?")
    data = np.fromfile(path, np.uint8)
    try:
        bgr = cv2.imdecode(data, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    except cv2.error:
        bgr = None
    if bgr is None or bgr.dtype not in (np.uint8, np.uint16):
        raise InputError(
            f"{path} is damaged, too large, or no picture of 8 or 16 bits. Replace or remove it."
        )
    return cv2.cvtColor(to_8_bit(bgr), cv2.COLOR_BGR2RGB)


def _pictures_at(path: Path) -> list[Path]:
    """Empty for a video."""
    if path.is_dir():
        return picture_paths(path)
    return [path] if path.suffix.lower() in PICTURE_SUFFIXES else []


def _open_video(path: Path) -> Any:
    if advice := _ADVICE.get(path.suffix.lower()):
        raise InputError(f"{path} cannot be read. {advice}")
    try:  # A playlist could name a URL, so only files are allowed.
        container = av.open(f"file:{path}", options={"protocol_whitelist": "file"}, **_ANY_TAGS)
    except av.FFmpegError as error:
        raise InputError(
            f"{path} cannot be read as a video: {error.strerror}. Check that it plays elsewhere."
        ) from None
    stream = container.streams.best("video")
    if stream is None or stream.codec_context is None or container.format.name == "tty":  # Text
        container.close()
        raise InputError(f"{path} holds no video that FFmpeg can decode. Convert it to H.264.")
    return container


def _read_video(path: Path) -> Iterator[tuple[int, np.ndarray]]:
    with _open_video(path) as container:
        stream = container.streams.best("video")
        decoder = stream.codec_context
        # A core is left for the caller; on two, a second decoder only adds a third to the work.
        decoder.thread_count = min(8, max(1, (os.cpu_count() or 1) - 1))
        decoder.thread_type = "AUTO"
        decoder.options = {"max_pixels": str(IMAGE_SIDE_LIMITS_PX[1] ** 2)}
        period_ns = round(10**9 / (stream.guessed_rate or ASSUMED_RATE_HZ))
        display, origin_ns, last_ns = None, None, -period_ns
        for frame in _decode(container, stream, path):
            time_ns = 0 if frame.pts is None else round(frame.pts * stream.time_base * 10**9)
            if origin_ns is None or time_ns - origin_ns <= last_ns:  # No stamps, or joined clips
                origin_ns = time_ns - last_ns - period_ns
            last_ns = time_ns - origin_ns
            display = display or _Display(stream, frame)
            yield last_ns, display.rgb(frame)
    if origin_ns is None:
        raise InputError(f"{path} holds no frame that can be decoded. Check that it plays.")


def _decode(container: Any, stream: Any, path: Path) -> Iterator[Any]:
    damaged = 0
    try:
        for packet in container.demux(stream):
            try:
                yield from packet.decode()
            except av.FFmpegError:
                damaged += 1
    except av.FFmpegError as error:
        logger.warning("%s ends early: %s.", path, error.strerror)
    if damaged:
        logger.warning("%s is damaged: %d of its frames were left out.", path, damaged)


def _is_mirrored(frame: Any) -> bool:
    with suppress(KeyError, ValueError):  # PyAV 17 refuses side data of unknown kinds.
        a, b, _, c, d = np.frombuffer(frame.side_data["DISPLAYMATRIX"], np.int32)[:5].tolist()
        return a * d < b * c
    return False


class _Display:
    """Frames in RGB as a player shows them: upright, mirrored if so marked, with square pixels."""

    def __init__(self, stream: Any, first_frame: Any) -> None:
        self._reformatter = VideoReformatter()  # Setting one up costs as much as using it.
        pixel_aspect = stream.sample_aspect_ratio or 1
        self._stretch = pixel_aspect if abs(pixel_aspect - 1) > 0.01 else 1
        self._is_mirrored = _is_mirrored(first_frame)

    def rgb(self, frame: Any) -> np.ndarray:
        width_px = min(round(frame.width * self._stretch), IMAGE_SIDE_LIMITS_PX[1])
        # Converting is bound by memory, so more threads only double its CPU time.
        converted = self._reformatter.reformat(frame, width_px, format="rgb24", threads=1)
        rgb: np.ndarray = converted.to_ndarray()
        if self._is_mirrored:  # FFmpeg's angle is that of the x axis, so it is y that flips.
            rgb = cv2.flip(rgb, 0)
        if quarter_turns := round(frame.rotation / 90) % 4:
            return cv2.rotate(rgb, _QUARTER_TURNS[quarter_turns])
        return np.ascontiguousarray(rgb)
