"""A take as rotations over time: the glove's sensors, and the joints that cameras saw."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from vihand.errors import InputError
from vihand.hand.pose import HandPose
from vihand.samples import SITES, Frame, ImuSample

MAX_GAP_S = 0.25
MAX_TAKE_S = 1800
MIN_SAMPLES = 20
MAX_FRAMES = 3000  # With the hand in view
STEP_S = 0.02
RATE_SPAN_S = 0.08  # Long enough to outlast uneven stamps

Track = Callable[[list[Frame]], HandPose | None]


class GloveMotion:
    """Sensors go by the sites that they report. Times count from `start_ns`, on their clock."""

    def __init__(self, samples: Iterable[ImuSample]) -> None:
        by_site: defaultdict[str, dict[int, ImuSample]] = defaultdict(dict)
        for sample in samples:
            by_site[sample.site][sample.stamp_ns] = sample
        self.sensors = [site for site in SITES if len(by_site[site]) >= MIN_SAMPLES]
        if not self.sensors:
            raise InputError("No readings came from the glove. Check --side, and `vihand doctor`.")
        self.start_ns = min(min(by_site[site]) for site in self.sensors)
        self._tracks = []
        for site in self.sensors:
            stamps_ns = sorted(by_site[site])
            ordered = [by_site[site][stamp_ns] for stamp_ns in stamps_ns]
            quats = np.array([sample.quat_xyzw for sample in ordered])
            quats[1:] *= np.cumprod(np.where((quats[1:] * quats[:-1]).sum(1) < 0, -1, 1))[:, None]
            values = np.hstack([quats, [sample.accel for sample in ordered]])
            self._tracks.append(((np.array(stamps_ns) - self.start_ns) / 1e9, values))
        duration_s = max(times_s[-1] for times_s, _ in self._tracks)
        if duration_s > MAX_TAKE_S:
            raise InputError(
                f"The glove's stamps span {duration_s:.0f} s. Record a take of under "
                f"{MAX_TAKE_S} s, with all sensors on one clock."
            )
        self.times_s = np.arange(0, duration_s, STEP_S)

    def covers(self, times_s: np.ndarray) -> np.ndarray:
        """(N, S): whether each sensor has samples close by on both sides."""
        gaps_s = [
            np.diff(own_s, prepend=-np.inf, append=np.inf)[np.searchsorted(own_s, times_s)]
            for own_s, _ in self._tracks
        ]
        return np.transpose(gaps_s) < MAX_GAP_S

    def rotations(self, times_s: np.ndarray) -> np.ndarray:
        """(N, S, 3, 3), each into its own sensor's z-up world."""
        quats = self._interpolated(times_s, range(4))
        return Rotation.from_quat(quats.reshape(-1, 4)).as_matrix().reshape(len(quats), -1, 3, 3)

    def accels(self, times_s: np.ndarray) -> np.ndarray:
        return self._interpolated(times_s, range(4, 7))

    def rates_rad_s(self, times_s: np.ndarray) -> np.ndarray:
        """(N, S, 3) in sensor axes, and 0 across a gap. Not every glove sends its gyroscopes'."""
        before_s, after_s = times_s - RATE_SPAN_S / 2, times_s + RATE_SPAN_S / 2
        turns_rad = rotvecs(self.rotations(before_s).swapaxes(2, 3) @ self.rotations(after_s))
        return turns_rad / RATE_SPAN_S * (self.covers(before_s) & self.covers(after_s))[..., None]

    def _interpolated(self, times_s: np.ndarray, columns: range) -> np.ndarray:
        values = [[np.interp(times_s, t, v[:, k]) for k in columns] for t, v in self._tracks]
        return np.transpose(values, (2, 0, 1))


class SeenMotion(NamedTuple):
    """The frames in which cameras alone saw the hand."""

    stamps_ns: np.ndarray  # (N,)
    rotations: np.ndarray  # (N, 21, 3, 3)

    @classmethod
    def tracked(cls, track: Track, moments: Iterable[list[Frame]]) -> "SeenMotion":
        """Each moment is tracked twice, or the crop cut from the one before would skew its time."""
        poses = (track(frames) and track(frames) for frames in moments)
        found = islice(filter(None, poses), MAX_FRAMES)
        rows = sorted({pose.stamp_ns: pose.rotations for pose in found}.items())
        return cls(np.array([row[0] for row in rows]), np.array([row[1] for row in rows]))


def rotvecs(R: np.ndarray) -> np.ndarray:
    return Rotation.from_matrix(R.reshape(-1, 3, 3)).as_rotvec().reshape(R.shape[:-1])
