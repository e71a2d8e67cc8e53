"""What the tracker's colour networks see of the hand in one camera."""

from pathlib import Path

import cv2
import numpy as np

from vihand.annotation.depth.runtime import DepthModel
from vihand.annotation.patch import NEAREST_M, PATCH_PX, inset_px
from vihand.geometry.camera import project
from vihand.geometry.transforms import apply, inverse
from vihand.hand.kinematics import Linkage
from vihand.samples import Frame
from vihand.solver.evidence import angle_information
from vihand.solver.surface import DepthView
from vihand.tracking.follower import Follower, centred, is_still_a_hand
from vihand.tracking.sighting import Observer, Sighting
from vihand.vifnet.bundle import EXPERTS, Bundle
from vihand.vifnet.crop import Region, cut, pixels_to_image, region_around
from vihand.vifnet.runtime import Estimate, Expert
from vihand.vifnet.session import Session

_BACKGROUND_LOGIT = -1.0  # What may be hand counts as hand.
_CROP_FROM_PATCH = np.vstack([pixels_to_image(np.eye(2, 3), PATCH_PX), [0, 0, 1]])


class Networks:
    def __init__(self, side: str, model: Path | None, depth_model: Path) -> None:
        self._bundle = bundle = Bundle(model)
        self._masks: dict[str, Session] = {}
        self.side, self.experts = side, [Expert(bundle, name, side) for name in EXPERTS]
        self.depth = DepthModel(side, depth_model)
        self.information = {
            expert.name: angle_information(expert.record.angle_covariance_rad2)
            for expert in self.experts
        }

    def background(self, expert: Expert, rgb: np.ndarray, region: Region) -> np.ndarray:
        """The pixels (96, 96) of the region that VIFNet's mask head says are not the hand's."""
        if expert.name not in self._masks:
            path = self._bundle.path(f"{expert.name}_vifnet", ".onnx")
            self._masks[expert.name] = Session(path, ["mask_logits"])
        session, left = self._masks[expert.name], self.side == "left"
        session.inputs["image"][:] = cut(rgb, region, expert.record.architecture.crop_px, left)
        session.inputs["imu"][:] = 0
        session.run()
        logits = cv2.resize(session.outputs[0], (PATCH_PX, PATCH_PX))
        return logits[:, :: -1 if left else 1] < _BACKGROUND_LOGIT


class ColourView:
    """It may skip frames, since the fit to all views says where to look."""

    def __init__(self, networks: Networks, T_world_camera: np.ndarray, linkage: Linkage) -> None:
        self._networks, self._T_world_camera, self._linkage = networks, T_world_camera, linkage
        self._follower = Follower(networks.experts, networks.side)
        self._estimate: Estimate | None = None

    def look(self, frame: Frame, expected_m: np.ndarray | None) -> Sighting | None:
        """Near the expected joints, or with none, all over the image."""
        hint = None if expected_m is None else self._region(frame, expected_m)
        if expected_m is not None and hint is None:
            return None
        if (estimate := self._glance(frame, hint)) is None:
            self._follower.let_go()
            estimate = self._follower.look(frame.rgb, None, hint)
        self._estimate = estimate
        if estimate is None:
            return None
        information = self._networks.information[self._follower.expert.name]
        # A new observer has no past, whose filtering would make the labels lag.
        return Observer(self._T_world_camera).sighting(frame, estimate, self._linkage, information)

    def outline(self, frame: Frame, sighting: Sighting) -> DepthView:
        """Of the hand that the last `look` gave."""
        assert self._estimate is not None
        region, landmarks = self._estimate.region, self._estimate.landmarks[:, :2]
        background = self._networks.background(self._follower.expert, frame.rgb, region)
        # The sighting's camera looks along the crop, so only a scale and a shift lie between them.
        rays = sighting.view.points[0]
        scales = landmarks.std(axis=0) / rays.std(axis=0)
        crop_from_ray = np.diag([*scales, 1])
        crop_from_ray[:2, 2] = landmarks.mean(axis=0) - scales * rays.mean(axis=0)
        K = np.linalg.solve(_CROP_FROM_PATCH, crop_from_ray)
        return DepthView(sighting.view.T_camera_world[0], K, np.zeros((0, 3)), inset_px(background))

    def _glance(self, frame: Frame, hint: Region | None) -> Estimate | None:
        """One run of the expert that suited last time is all that most frames need."""
        if hint is None or self._estimate is None:
            return None
        estimate = centred(self._follower.expert, frame.rgb, hint, None)
        return estimate if is_still_a_hand(estimate) else None

    def _region(self, frame: Frame, joints_m: np.ndarray) -> Region | None:
        ahead_m = apply(inverse(self._T_world_camera), joints_m)
        if ahead_m[:, 2].min() < NEAREST_M:
            return None
        return region_around(project(ahead_m, frame.K, frame.distortion))
