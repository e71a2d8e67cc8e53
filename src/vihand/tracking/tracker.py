"""The tracker: cameras and a glove in, a hand's pose out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TypeVar

import numpy as np

from vihand.errors import InputError, check_choice
from vihand.hand.model import load_hand_model
from vihand.hand.pose import HandPose
from vihand.hand.wearer import Wearer
from vihand.rig.schema import Rig, load_rig
from vihand.samples import SIDES, Frame, ImuSample, checked_stamp
from vihand.solver.fit import Fit, posture_of
from vihand.solver.shape import shaped_wearer
from vihand.solver.state import Pose
from vihand.tracking.cameras import Cameras
from vihand.tracking.carry import carried, unseen_sigma_m
from vihand.tracking.fusion import Fusion
from vihand.tracking.glove import GloveHistory, GloveMoment
from vihand.vifnet.bundle import EXPERTS, Bundle
from vihand.vifnet.runtime import Expert, Student

FRESH_NS = 150_000_000  # For this long, what a camera saw still counts as seen.
JUMP_NS = 1_000_000_000  # A stream that goes back by more has started again.
_CAMERAS_GONE_NS = 1_000_000_000
_SILENCE_NS = 350_000_000
_LATEST_NS = 300_000_000  # The most that frames may trail the glove and still count as fresh

AnyPath = str | PathLike[str]
T = TypeVar("T")


@dataclass
class _Seen:
    """The last fit that cameras had a part in."""

    pose: HandPose
    fit: Fit
    moment: GloveMoment | None
    latency_ns: int  # How far the glove's poses were ahead when the frame came
    glove_alone: Pose | None = None  # At that moment; worked out when first needed


class Tracker:
    """Follows one hand. Time comes only from the stamps. Use it from one thread at a time.

    `rig` is a rig file, `model` a bundle's folder and `mano` a folder with MANO's files.
    Without a `wearer`, here or in the rig, the hand's shape is learned while tracking.
    """

    def __init__(
        self,
        side: str = "right",
        wearer: Wearer | None = None,
        rig: Rig | AnyPath | None = None,
        model: AnyPath | None = None,
        mano: AnyPath | None = None,
    ) -> None:
        check_choice("side", side, SIDES)
        self.side = side
        self._rig = rig if isinstance(rig, Rig) else Rig() if rig is None else load_rig(rig)
        if wearer is None and self._rig.wearer:
            wearer = Wearer.from_size(self._rig.wearer)
        self._wearer = None if wearer is None else _checked("wearer", wearer, Wearer)
        self._surface = load_hand_model(side, None if mano is None else Path(mano))
        bundle = Bundle(model)
        self._experts = [Expert(bundle, name, side) for name in EXPERTS]
        self._student = Student(bundle, side)
        self.reset()

    def reset(self) -> None:
        """Forget the hand, the glove's samples and all that was learned from them."""
        networks: list[Expert | Student] = [*self._experts, self._student]
        window = max(network.record.architecture.window for network in networks)
        glove = next((g for side, g in self._rig.gloves.items() if side == self.side), None)
        self._glove = GloveHistory(glove, window)
        self._cameras = Cameras(self._rig, self._experts, self.side)
        wearer = self._wearer or self._surface.wearer
        self._fusion = Fusion(wearer, self._wearer is not None, self.side, self._student)
        self._seen: _Seen | None = None
        self._frame_ns: int | None = None
        self._asked_ns = 0
        self._from_the_past: dict[str, ImuSample] = {}
        self.state = "lost"  # That of the last pose asked for

    @property
    def world_frame(self) -> str:
        return self._cameras.world_frame

    @property
    def wearer(self) -> Wearer:
        """The one that was given, or else the one learned so far."""
        shape = self._fusion.calibrator.calibration.shape
        return self._wearer or shaped_wearer(self._fusion.hand, shape, self.side)

    def add_imu(self, sample: ImuSample) -> None:
        gap_ns = self._glove.add(_checked("sample", sample, ImuSample))
        earlier = self._from_the_past.pop(sample.site, None)
        if gap_ns > _SILENCE_NS:
            self._fusion.glove_returned()
        elif gap_ns < -JUMP_NS:  # Once is a bad stamp; twice is a stream that has started again.
            self._from_the_past[sample.site] = earlier or sample
            if earlier:
                self._start_again()
                self._glove.add(sample)

    def track(self, frame: Frame | Sequence[Frame]) -> HandPose | None:
        """The pose at a frame, or at several cameras' frames of one moment, if there is one."""
        frames = _checked_frames(frame)
        stamp_ns = frames[0].stamp_ns
        if self._frame_ns is not None and self._frame_ns - stamp_ns > JUMP_NS:
            self._start_again()
        self._frame_ns = stamp_ns

        moment = self._glove.at(stamp_ns)
        imu = None if moment is None else self._fusion.features(moment)
        recent = self._seen if self._age_ns(stamp_ns) < FRESH_NS else None
        expected_m = None if recent is None else recent.pose.joints
        sightings = self._cameras.look(frames, imu, self._fusion.linkage, expected_m)
        if not sightings:
            return self._report(self._by_glove(stamp_ns, watched=False))

        moment = self._fusion.unless_frozen(moment, sightings[0].pose)
        fit = self._fusion.with_cameras(sightings, moment)
        if self._fusion.suspects_cameras:
            self._cameras.search_again()
        state = "fused" if any(fit.sensor_misfits.tolist()) else "camera"
        pose = self._pose(stamp_ns, state, fit, seen_ns=stamp_ns)
        self._seen = _Seen(pose, fit, moment, min(max(self._asked_ns - stamp_ns, 0), _LATEST_NS))
        return self._report(pose)

    def pose_at(self, stamp_ns: int) -> HandPose | None:
        """The pose with no new image. Without a glove, it is the last one seen, while fresh."""
        self._asked_ns = stamp_ns = checked_stamp(stamp_ns)
        seen = self._seen if self.state in ("fused", "camera") else None
        watched = seen is not None and self._age_ns(stamp_ns) < FRESH_NS + seen.latency_ns
        pose = self._by_glove(stamp_ns, watched)
        return self._report(seen.pose if seen and watched and pose is None else pose)

    def _start_again(self) -> None:
        samples = list(self._from_the_past.values())
        self.reset()
        for sample in samples:
            self._glove.add(sample)

    def _by_glove(self, stamp_ns: int, watched: bool) -> HandPose | None:
        moment, seen = self._fusion.unless_frozen(self._glove.at(stamp_ns), None), self._seen
        if moment is None or self._glove.is_crippled(moment):
            return None
        teach_ns = stamp_ns if self._age_ns(stamp_ns) > _CAMERAS_GONE_NS else None
        if seen is None:
            fit = self._fusion.with_glove(moment, np.zeros(3), teach_ns)
            return self._pose(stamp_ns, "glove", fit, seen_ns=None)
        if not self._fusion.calibrator.aligned:
            return None  # The glove came after the cameras' last sight, so its world is unknown.

        wrist_m, elapsed_s = seen.fit.pose.wrist_m, (stamp_ns - seen.pose.stamp_ns) / 1e9
        if seen.glove_alone is None:
            seen.glove_alone = self._fusion.with_glove(seen.moment or moment, wrist_m, None).pose
        fit = self._fusion.with_glove(moment, wrist_m, teach_ns)
        pose = carried(seen.fit.pose, seen.glove_alone, fit.pose, moment.digits, elapsed_s)
        place_m2 = seen.fit.wrist_covariance[:3, :3] + unseen_sigma_m(elapsed_s) ** 2 * np.eye(3)
        fit.wrist_covariance[:3, :3] = place_m2
        fit = fit._replace(
            pose=pose,
            posture=posture_of(self._fusion.hand, pose, fit.calibration.shape),
            sigma_m=np.sqrt(fit.sigma_m**2 + place_m2.trace()),
        )
        return self._pose(stamp_ns, "fused" if watched else "glove", fit, seen.pose.stamp_ns)

    def _pose(self, stamp_ns: int, state: str, fit: Fit, seen_ns: int | None) -> HandPose:
        return HandPose(
            stamp_ns=stamp_ns,
            side=self.side,
            frame_id=f"{self.side}_glove_world" if seen_ns is None else self.world_frame,
            state=state,
            joints=fit.posture.joints_m,
            rotations=fit.posture.rotations,
            angles_rad=fit.pose.angles_rad,
            sigma_m=fit.sigma_m,
            wrist_covariance=fit.wrist_covariance,
            seen_ns=seen_ns,
            faces=self._surface.faces,
            skin=self._surface.skin,
        )

    def _report(self, pose: HandPose | None) -> HandPose | None:
        self.state = "lost" if pose is None else pose.state
        return pose

    def _age_ns(self, stamp_ns: int) -> float:
        """How long from this stamp it is that a camera saw the hand."""
        return math.inf if self._seen is None else abs(stamp_ns - self._seen.pose.stamp_ns)


def _checked(name: str, value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise InputError(f"{name} must be a vihand.{kind.__name__}, not a {type(value).__name__}.")
    return value


def _checked_frames(frame: Frame | Sequence[Frame]) -> list[Frame]:
    frames = frame if isinstance(frame, list | tuple) and frame else [frame]
    return [_checked("frame", each, Frame) for each in frames]
