"""The rig's cameras, each following the hand in its own images."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vihand.errors import InputError
from vihand.geometry.camera import project
from vihand.geometry.transforms import apply, inverse
from vihand.hand.kinematics import Linkage
from vihand.rig.schema import Rig, optical_frame
from vihand.samples import DEFAULT_CAMERA, Frame
from vihand.solver.evidence import angle_information
from vihand.tracking.follower import Follower
from vihand.tracking.sighting import Observer, Sighting
from vihand.vifnet.crop import Region, region_around
from vihand.vifnet.runtime import Expert

SAME_MOMENT_NS = 20_000_000

log = logging.getLogger(__name__)


@dataclass
class _Camera:
    follower: Follower
    observer: Observer
    sighting: Sighting | None = None


class Cameras:
    def __init__(self, rig: Rig, experts: Sequence[Expert], side: str) -> None:
        self._rig, self._experts, self._side = rig, experts, side
        self._information = {
            expert.name: angle_information(expert.record.angle_covariance_rad2)
            for expert in experts
        }
        self._cameras: dict[str, _Camera | None] = {}
        # With no calibration, the first camera is the world and the only one that can be used.
        self._placed = {n: c.pose.T_world_camera for n, c in rig.cameras.items() if c.pose}
        if rig.cameras and not self._placed:
            self._placed = {next(iter(rig.cameras)): np.eye(4)}

    @property
    def world_frame(self) -> str:
        if self._rig.cameras or self._rig.world_frame:
            return self._rig.world_frame_id
        return optical_frame(next(iter(self._placed), DEFAULT_CAMERA))

    def look(
        self,
        frames: Sequence[Frame],
        imu: np.ndarray | None,
        linkage: Linkage,
        expected_m: np.ndarray | None,
    ) -> list[Sighting]:
        """What all cameras see at this moment, the surest first.

        `expected_m` is where the joints were a moment ago.
        """
        for frame in frames:
            if (camera := self._camera(frame.camera)) is None:
                continue
            was_lost, camera.sighting, hint = camera.sighting is None, None, None
            if was_lost and expected_m is not None and self._sightings():
                hint = _projected_region(expected_m, camera.observer.T_world_camera, frame)
            if estimate := camera.follower.look(frame.rgb, imu, hint):
                information = self._information[camera.follower.expert.name]
                camera.sighting = camera.observer.sighting(frame, estimate, linkage, information)
        stamps_ns = [frame.stamp_ns for frame in frames]
        first_ns, last_ns = min(stamps_ns) - SAME_MOMENT_NS, max(stamps_ns) + SAME_MOMENT_NS
        current = (s for s in self._sightings() if first_ns <= s.stamp_ns <= last_ns)
        return sorted(current, key=lambda sighting: sighting.doubt)

    def search_again(self) -> None:
        for camera in filter(None, self._cameras.values()):
            camera.follower.let_go()

    def _sightings(self) -> list[Sighting]:
        return [camera.sighting for camera in self._cameras.values() if camera and camera.sighting]

    def _camera(self, name: str) -> _Camera | None:
        if name == DEFAULT_CAMERA and len(self._rig.cameras) == 1:
            name = next(iter(self._rig.cameras))
        if name not in self._cameras:
            self._cameras[name] = self._new_camera(name)
        return self._cameras[name]

    def _new_camera(self, name: str) -> _Camera | None:
        if not self._placed:
            self._placed[name] = np.eye(4)
        if name in self._placed:
            return _Camera(Follower(self._experts, self._side), Observer(self._placed[name]))
        if name not in self._rig.cameras:
            raise InputError(
                f"Unknown camera {name!r}. This tracker knows where these stand: "
                f"{', '.join(self._placed)}. To use another, give it a pose in a rig file."
            )
        log.warning("Camera %s has no pose and is not used. Run `vihand calibrate cameras`.", name)
        return None


def _projected_region(
    joints_m: np.ndarray, T_world_camera: np.ndarray, frame: Frame
) -> Region | None:
    in_camera_m = apply(inverse(T_world_camera), joints_m)
    if in_camera_m[:, 2].min() < 0.05:
        return None
    return region_around(project(in_camera_m, frame.K, frame.distortion))
