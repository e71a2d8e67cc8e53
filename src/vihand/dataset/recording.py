"""A chunk of a take: its stamps, IMU samples and images, in one .npz file.

Colour is JPEG. Depth is a .npy file under zstd, which is lossless and far quicker than PNG.
"""

import io
import os
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import zstandard

from vihand.bags.reader import Shot
from vihand.dataset.files import load_arrays, reading
from vihand.dataset.info import SessionInfo
from vihand.drafts import replacing
from vihand.errors import InputError
from vihand.samples import SITES, Frame, ImuSample

JPEG_QUALITY = 95
NO_STAMP = np.iinfo(np.int64).min  # In `view_stamp_ns`, where a camera has no image


@dataclass(frozen=True, eq=False)
class ImuLog:
    """Samples of all sensors, in the order in which they were recorded."""

    stamp_ns: np.ndarray  # (M,)
    site: np.ndarray  # (M,): indices into `SITES`
    quat_xyzw: np.ndarray  # (M, 4)
    accel: np.ndarray  # (M, 3)
    gyro: np.ndarray  # (M, 3), NaN for a glove that sends none

    @classmethod
    def of(cls, samples: list[ImuSample]) -> "ImuLog":
        no_gyro = np.full(3, np.nan)
        return cls(
            np.array([s.stamp_ns for s in samples], np.int64),
            np.array([SITES.index(s.site) for s in samples], np.uint8),
            np.reshape([s.quat_xyzw for s in samples], (-1, 4)),
            np.reshape([s.accel for s in samples], (-1, 3)),
            np.reshape([no_gyro if s.gyro is None else s.gyro for s in samples], (-1, 3)),
        )

    @classmethod
    def joined(cls, logs: list["ImuLog"]) -> "ImuLog":
        return cls(*(np.concatenate(parts) for parts in zip(*(vars(x).values() for x in logs))))

    def __len__(self) -> int:
        return len(self.stamp_ns)

    def subset(self, chosen: np.ndarray) -> "ImuLog":
        return ImuLog(*(array[chosen] for array in vars(self).values()))

    def samples(self, start: int = 0, stop: int | None = None) -> Iterator[ImuSample]:
        for k in range(len(self))[start:stop]:
            gyro = None if np.isnan(self.gyro[k, 0]) else self.gyro[k]
            site, stamp_ns = SITES[self.site[k]], int(self.stamp_ns[k])
            yield ImuSample(site, stamp_ns, self.quat_xyzw[k], self.accel[k], gyro)


def write_recording(path: Path, items: Iterable[Shot | ImuSample], info: SessionInfo) -> None:
    """Holds no image longer than it takes to write it."""
    stamps_ns: list[int] = []
    view_stamps_ns, imu_counts, samples = [], [], []
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for item in items:
            if isinstance(item, ImuSample):
                samples.append(item)
                continue
            for frame in item.frames:
                _write_frame(archive, f"{len(stamps_ns)}/{frame.camera}", frame, info)
            seen_ns = {frame.camera: frame.stamp_ns for frame in item.frames}
            view_stamps_ns.append([seen_ns.get(camera, NO_STAMP) for camera in info.cameras])
            stamps_ns.append(item.stamp_ns)
            imu_counts.append(len(samples))
        arrays = {
            "stamp_ns": np.array(stamps_ns, np.int64),
            "view_stamp_ns": np.array(view_stamps_ns, np.int64).reshape(-1, len(info.cameras)),
            "imu_count": np.array(imu_counts, np.int64),  # The samples that came before each shot
            **{f"imu_{name}": array for name, array in vars(ImuLog.of(samples)).items()},
        }
        for name, array in arrays.items():
            archive.writestr(f"{name}.npy", _npy(array))


def read_imu(path: Path) -> ImuLog:
    return ImuLog(*load_arrays(path, *(f"imu_{f.name}" for f in fields(ImuLog))).values())


class Recording:
    """Rows count from the chunk's start. Threads and forks may share it."""

    def __init__(self, path: Path, info: SessionInfo) -> None:
        self._path, self._info = path, info
        arrays = load_arrays(path, "stamp_ns", "view_stamp_ns", "imu_count")
        self.stamp_ns, self.view_stamp_ns, self._imu_count = arrays.values()

    def frames(
        self, row: int, cameras: Iterable[str], depth: bool = True, colour: bool = True
    ) -> list[Frame]:
        """Without `colour` the images are black, for those who need few of them."""
        frames = []
        for camera in cameras:
            stamp_ns = self.view_stamp_ns[row, self._info.cameras.index(camera)]
            if stamp_ns != NO_STAMP:
                lens = self._info.lens(camera)
                black = np.broadcast_to(np.uint8(0), (lens.height_px, lens.width_px, 3))
                rgb = self.rgb(row, camera) if colour else black
                image = self.depth(row, camera) if depth else None
                frames.append(
                    Frame(stamp_ns, rgb, lens.K, image, camera, np.array(lens.distortion))
                )
        return frames

    def jpeg(self, row: int, camera: str) -> bytes:
        with reading(self._path):
            return self._archive.read(f"{row}/{camera}.jpg")

    def rgb(self, row: int, camera: str) -> np.ndarray:
        bgr = cv2.imdecode(np.frombuffer(self.jpeg(row, camera), np.uint8), cv2.IMREAD_COLOR)
        return cv2.cvtColor(np.asarray(bgr), cv2.COLOR_BGR2RGB)

    def depth(self, row: int, camera: str) -> np.ndarray | None:
        with reading(self._path):
            try:
                packed = self._archive.read(f"{row}/{camera}.depth.npy.zst")
            except KeyError:
                return None
            return np.load(io.BytesIO(zstandard.decompress(packed)))

    def shots(self, cameras: list[str], depth: bool = True) -> Iterator[Shot | ImuSample]:
        imu, given = read_imu(self._path), 0
        for row, (stamp_ns, due) in enumerate(zip(self.stamp_ns.tolist(), self._imu_count)):
            yield from imu.samples(given, due)
            yield Shot(stamp_ns, self.frames(row, cameras, depth))
            given = due
        yield from imu.samples(given)

    @property
    def _archive(self) -> zipfile.ZipFile:
        return _opened(self, os.getpid())


@lru_cache(maxsize=8)
def _opened(recording: Recording, process: int) -> zipfile.ZipFile:
    """Its index takes longer to read than an image. A fork must not share the file's position."""
    return zipfile.ZipFile(recording._path)


def _write_frame(archive: zipfile.ZipFile, name: str, frame: Frame, info: SessionInfo) -> None:
    lens, (height_px, width_px) = info.lens(frame.camera), frame.rgb.shape[:2]
    if (width_px, height_px) != (lens.width_px, lens.height_px):
        raise InputError(
            f"Camera {frame.camera} gave an image of {width_px}×{height_px} among ones of "
            f"{lens.width_px}×{lens.height_px}. Keep each camera's format fixed during a take."
        )
    bgr = cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2BGR)
    jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
    archive.writestr(f"{name}.jpg", jpeg.tobytes())
    if frame.depth is not None:
        archive.writestr(f"{name}.depth.npy.zst", zstandard.compress(_npy(frame.depth), 1))


def _npy(array: Any) -> bytes:
    np.save(file := io.BytesIO(), array)
    return file.getvalue()
