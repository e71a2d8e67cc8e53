"""The depth network as the annotator runs it, and the search for a hand that no colour shows."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vihand.annotation.patch import NEAREST_M, PATCH_M, PATCH_PX, REACH_M, Patch, cut_patch
from vihand.dataset.provenance import DEPTH_STEM
from vihand.geometry.camera import project, unproject
from vihand.geometry.transforms import apply, inverse
from vihand.hand.skeleton import MIDDLE_KNUCKLE, mirror
from vihand.samples import Frame
from vihand.vifnet.crop import Region, cut, upright_angle_rad
from vihand.vifnet.session import Session

SHIPPED = Path(__file__).parents[2] / "assets" / "depth"
INPUT_PX, HALF_M = 48, 0.13
REGION_PX = 2 * HALF_M * PATCH_PX / PATCH_M

_FARTHEST_M = 1.5
_CANDIDATES, _TURNS, _LOOKS = 5, 4, 3
_RING = np.array([np.cos(turns := np.arange(16) * np.pi / 8), np.sin(turns)]).T


class DepthEstimate(NamedTuple):
    patch: Patch
    local_m: np.ndarray  # (21, 3): the joints in the patch's frame
    sigmas_m: np.ndarray  # (21,): each joint's expected miss
    hand: float  # The probability that there is one

    @property
    def joints_m(self) -> np.ndarray:
        return apply(inverse(self.patch.T_patch_world), self.local_m)


def upright_region(points_px: np.ndarray) -> Region:
    angle_rad = upright_angle_rad(*(points_px[MIDDLE_KNUCKLE] - points_px[0]).tolist())
    x_px, y_px = points_px.mean(axis=0).tolist()
    return Region(x_px, y_px, REGION_PX, angle_rad)


class DepthModel:
    def __init__(self, side: str, folder: Path = SHIPPED) -> None:
        self._mirror = mirror(side)
        self._session = Session(folder / f"{DEPTH_STEM}.onnx", ["landmarks", "log_sigmas", "hand"])

    def estimate(self, patch: Patch, expected_m: np.ndarray) -> DepthEstimate:
        """`expected_m` are joints in the world, which only place and turn the crop."""
        points_px = project(apply(patch.T_patch_world, expected_m), patch.K)
        return self._run(patch, upright_region(points_px))

    def search(self, frame: Frame, T_world_camera: np.ndarray) -> DepthEstimate | None:
        """The likeliest hand among the things that stand out from their background."""
        guesses = [
            self._run(patch, Region(PATCH_PX / 2, PATCH_PX / 2, REGION_PX, angle_rad))
            for place_m in apply(T_world_camera, _prominent_places(frame))
            if (patch := cut_patch(frame, T_world_camera, place_m))
            for angle_rad in np.arange(_TURNS) * 2 * np.pi / _TURNS
        ]
        guesses = sorted(guesses, key=_doubt)[:_LOOKS]
        for _ in range(_LOOKS):
            guesses = [
                self.estimate(patch, guess.joints_m)
                for guess in guesses
                if (patch := cut_patch(frame, T_world_camera, guess.joints_m.mean(axis=0)))
            ]
        return min(guesses, key=_doubt, default=None)

    def _run(self, patch: Patch, region: Region) -> DepthEstimate:
        self._session.inputs["relief"][:] = cut(
            patch.relief(), region, INPUT_PX, self._mirror[0] < 0
        )
        self._session.run()
        landmarks, log_sigmas, logit = self._session.outputs
        u, v, d = (landmarks * self._mirror).T
        rays = np.linalg.inv(patch.K) @ np.vstack(
            [region.to_image() @ [u, v, np.ones(21)], np.ones(21)]
        )
        local_m = (rays * (patch.distance_m + HALF_M * d)).T
        sigmas_m = HALF_M * np.exp(log_sigmas, dtype=float)
        return DepthEstimate(patch, local_m, sigmas_m, (1 + math.tanh(logit[0] / 2)) / 2)


def _doubt(estimate: DepthEstimate) -> float:
    return estimate.sigmas_m.mean() / (estimate.hand + 1e-6)


def _prominent_places(frame: Frame) -> np.ndarray:
    """Points (N, 3) in the camera's frame with the most free space round them, as a hand has."""
    if frame.depth is None:
        return np.zeros((0, 3))
    step_px = max(max(frame.depth.shape) // 64, 1)
    depth_m = np.nan_to_num(frame.depth[::step_px, ::step_px] * frame.metres_per_depth_unit)
    rows, columns = np.nonzero((depth_m > NEAREST_M) & (depth_m < _FARTHEST_M))
    if not len(rows):
        return np.zeros((0, 3))
    z_m, cells = depth_m[rows, columns], np.column_stack([columns, rows])

    def ring_m(radius_m: float) -> np.ndarray:
        """How far behind each point lies what is seen round it. Unknown counts as far."""
        radii = frame.K[0, 0] * radius_m / step_px / z_m
        ring = (cells[:, None] + radii[:, None, None] * _RING).round().astype(int)
        seen_m = depth_m[tuple(ring[..., ::-1].clip(0, np.subtract(depth_m.shape, 1)).T)].T
        return np.where(seen_m > 0, seen_m - z_m[:, None], np.inf)

    scores = (np.abs(ring_m(HALF_M)) > 0.08).mean(axis=1) - 0.3 * z_m
    scores += 0.5 * (np.abs(ring_m(0.025)) < 0.05).mean(axis=1)  # Solid, unlike a speck or a wire
    rays = unproject(cells * step_px, frame.K, frame.distortion)
    points_m = np.column_stack([rays, np.ones(len(rays))]) * (z_m[:, None] + 0.015)
    places_m: list[np.ndarray] = []
    while len(places_m) < _CANDIDATES and np.isfinite(scores.max()):
        places_m.append(points_m[scores.argmax()])
        scores[np.linalg.norm(points_m - places_m[-1], axis=1) < REACH_M / 2] = -np.inf
    return np.array(places_m)
