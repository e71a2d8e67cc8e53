"""A simulated take: frames, IMU samples and the truth behind them, with or without a bag."""

import heapq
import math
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from vihand.bags.messages import optical_frame
from vihand.bags.writer import BagWriter
from vihand.errors import InputError, check_choice
from vihand.geometry.rotations import rotvec_from_matrix
from vihand.geometry.transforms import apply
from vihand.hand.skeleton import mirror
from vihand.rig.schema import Camera, Placement, Rig
from vihand.samples import DEFAULT_CAMERA, SIDES, Frame, ImuSample
from vihand.sim.figure import ArmBend, Figure
from vihand.sim.gestures import GESTURES
from vihand.sim.imu import ImuFaults, SimulatedGlove
from vihand.sim.motion import Motion, Truth
from vihand.sim.sensor import add_noise, stereo_depth_mm
from vihand.sim.studio import MAX_CAMERAS, View, make_views

WORLD_FRAME = "world"
START_NS = 1_700_000_000 * 10**9
FRAME_RATE_HZ = 30
TRUTH_VERSION = 1
_PIXEL_NOISE = 1.5
_LIMITS = {
    "seconds": (0.03, 7200),
    "seed": (0, 2**63),
    "cameras": (1, MAX_CAMERAS),
    "width_px": (64, 4096),
    "height_px": (64, 4096),
    "hidden_share": (0, 1),
    "drift_deg_min": (0, 3600),
    "mounting_deg": (0, 180),
    "clock_offset_ms": (-10_000, 10_000),
    "clock_skew_ppm": (-100_000, 100_000),
    "noise": (0, 100),
}


@dataclass(frozen=True)
class Scenario:
    seconds: float = 6.0
    seed: int = 0  # Picks the person, the outfit, the room and the motion
    cameras: int = 1
    side: str = "right"
    gloved: bool = True  # How the hand looks. The IMUs are there either way.
    gesture: str = "random_gestures"
    width_px: int = 640
    height_px: int = 480
    depth: bool = True
    hidden_share: float = 0.0  # Of the hand's pixels, in every camera
    imu: ImuFaults = field(default_factory=ImuFaults)

    def __post_init__(self) -> None:
        check_choice("side", self.side, SIDES)
        check_choice("gesture", self.gesture, GESTURES)
        values = vars(self) | asdict(self.imu)
        for name, (least, most) in _LIMITS.items():
            if not least <= values[name] <= most:
                raise InputError(f"{name} is {values[name]}. Give a value from {least} to {most}.")


class Simulation:
    """Every stream is lazy and repeats exactly. Only `frames` and `samples` render."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = s = scenario
        self._figure = Figure(self._rng(0), s.gloved)
        self.wearer, self.betas = self._figure.wearer, self._figure.betas
        self._motion = Motion(self._rng(1), self.wearer, s.side, s.gesture, s.seconds)
        self.glove = SimulatedGlove(self._rng(2), self._motion, s.imu)
        count = math.ceil(round(s.seconds * FRAME_RATE_HZ, 6))
        self.frame_stamps_ns = START_NS + np.arange(count) * 10**9 // FRAME_RATE_HZ

    @cached_property
    def views(self) -> dict[str, View]:
        s = self.scenario
        views = make_views(self._rng(3), s.cameras, (s.width_px, s.height_px))
        return {f"{DEFAULT_CAMERA}{k + 1 if k else ''}": view for k, view in enumerate(views)}

    @property
    def rig(self) -> Rig:
        """The cameras' poses, for a tracker that is to report in the truth's frame."""
        cameras = {
            name: Camera(driver="demo", pose=Placement.from_transform(view.T_world_camera))
            for name, view in self.views.items()
        }
        return Rig(world_frame=WORLD_FRAME, cameras=cameras)

    def truth(self, stamps_ns: np.ndarray | list[int]) -> Truth:
        """At any stamps on the cameras' clock."""
        return self._motion.at((np.asarray(stamps_ns) - START_NS) / 1e9)

    def imu_samples(self) -> Iterator[ImuSample]:
        return self.glove.samples(START_NS, round(self.scenario.seconds * 1e9))

    def frames_at(self, stamp_ns: int) -> list[Frame]:
        """One from each camera."""
        s, rng, flip = self.scenario, self._rng(4, abs(stamp_ns)), mirror(self.scenario.side)
        joints_m, rotations, angles_rad, R_forearm = (x[0] for x in self.truth([stamp_ns]))
        posture = self._figure.posture(angles_rad)
        R_wrist_forearm = rotations[0].T @ R_forearm * np.outer(flip, flip)
        bend = ArmBend(rotvec_from_matrix(R_wrist_forearm), np.zeros(3))
        frames = []
        for name, view in self.views.items():
            R = view.T_camera_world[:3, :3] @ rotations[0] * flip
            wrist_m = apply(view.T_camera_world, joints_m[0])
            picture = view.picture(*self._figure.pose(posture, bend, R, wrist_m))
            if s.hidden_share:
                view.hide(picture, s.hidden_share)
            rgb = add_noise(rng, picture.rgb, _PIXEL_NOISE)
            depth = stereo_depth_mm(rng, picture.depth_m, picture.rgb) if s.depth else None
            frames.append(Frame(stamp_ns, rgb, view.K, depth, name))
        return frames

    def frames(self) -> Iterator[list[Frame]]:
        return map(self.frames_at, self.frame_stamps_ns.tolist())

    def samples(self) -> Iterator[ImuSample | list[Frame]]:
        """Both streams in the order of their stamps, as a tracker takes them."""
        stamped: Iterator[ImuSample | list[Frame]] = heapq.merge(
            self.imu_samples(),
            self.frames(),
            key=lambda x: (x[0] if isinstance(x, list) else x).stamp_ns,
        )
        return stamped

    def write_bag(
        self,
        path: str | Path,
        jpeg_quality: int | None = None,
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> None:
        s, done = self.scenario, 0
        details = {"subject": f"simulated_{s.seed}", "gesture": s.gesture}
        is_small = jpeg_quality is not None  # Packing raw frames takes longer than drawing them.
        with BagWriter(path, None, details, jpeg_quality, compress=is_small) as bag:
            np.savez_compressed(
                bag.path / "truth.npz",
                version=TRUTH_VERSION,
                stamp_ns=self.frame_stamps_ns,
                side=s.side,
                knuckles_m=self.wearer.knuckles_m,
                bone_lengths_m=self.wearer.bone_lengths_m,
                **self.truth(self.frame_stamps_ns)._asdict(),
            )
            poses = {optical_frame(name): view.T_world_camera for name, view in self.views.items()}
            bag.add_static_transforms(WORLD_FRAME, poses, START_NS)
            for sample in self.samples():
                if isinstance(sample, ImuSample):
                    bag.add_imu(s.side, sample)
                else:
                    for frame in sample:
                        bag.add_frame(frame)
                    progress(done := done + 1, len(self.frame_stamps_ns))

    def _rng(self, *purpose: int) -> np.random.Generator:
        """Separate streams, so that changing one setting leaves the rest of the take alone."""
        return np.random.default_rng([self.scenario.seed, *purpose])
