"""The first stage: find the hand in every view, by colour and by depth, and a starting pose."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from vihand.annotation.body import Body
from vihand.annotation.colour import ColourView, Networks
from vihand.annotation.depth.runtime import DepthEstimate
from vihand.annotation.moment import Misfit, Moment, ViewEvidence, energy, refine
from vihand.annotation.patch import Patch, cut_patch
from vihand.dataset import Session
from vihand.hand.skeleton import ANGLE_NAMES, wrist_rotation
from vihand.samples import Frame
from vihand.solver.evidence import NO_READINGS, Views, angle_prior, stack_views
from vihand.solver.fit import FIXED_CALIBRATION, fit
from vihand.solver.inverse import angles_from_joints
from vihand.solver.smoothness import LONGEST_GAP_S
from vihand.solver.state import Pose, neutral_calibration
from vihand.solver.surface import DepthView
from vihand.tracking.sighting import Sighting

# Joints alone show no twist, so the depth network's is zero, which is near what a hand can do.
JOINTS_INFORMATION = np.diag(np.radians([10 if "twist" in x else 25 for x in ANGLE_NAMES]) ** -2)
_POINT_STRIDE = 2
_DEPTH_HAND, _NEW_DEPTH_HAND = 0.5, 0.9  # Probabilities
_STRAY = 0.3  # In sizes of the hand: landmarks that miss the others by more show something else.
_SNUG_COST, _UNMEASURED_SNUG_COST = 0.35, 0.55  # A thick glove fits loosely until it is measured.
_FIRST_LENIENCIES, _LAST_LENIENCIES = (3, 1.5), (1,)
_FEW_VIEWS = 2  # Up to this many, each view gets both networks in every row.


class Lookout:
    """Follows the hand through rows of a session that come in order."""

    def __init__(self, session: Session, networks: Networks, body: Body) -> None:
        self._session, self._networks, self._body = session, networks, body
        self._T_world_camera = {x: session.info.T_world_camera(x) for x in session.cameras}
        self._colour = {
            camera: ColourView(networks, T_world_camera, body.hand.linkage)
            for camera, T_world_camera in self._T_world_camera.items()
        }
        self._last: Moment | None = None

    def look(self, row: int) -> Moment | None:
        shot, last = _Shot(self._session, row), self._last
        if last and abs(shot.stamp_ns - last.stamp_ns) > LONGEST_GAP_S * 1e9:
            last = None
        found = last and self._settle(shot, self._body.posture(last.pose).joints_m, last)
        searched = (self._settle(shot, joints_m, None) for joints_m in self._guesses(shot))
        self._last = found or next(filter(None, searched), None)
        return self._last

    def _guesses(self, shot: "_Shot") -> Iterator[np.ndarray]:
        """Where the joints may be, from searching whole images."""
        sightings = []
        for frame in shot.frames:
            if sighting := self._colour[frame.camera].look(shot.coloured(frame), None):
                sightings.append([sighting])
                if frame.depth is not None or len(sightings) > 1:  # Or its distance is unknown.
                    yield self._body.posture(self._agree(sightings)[0]).joints_m
        if len(sightings) == 1:
            yield self._body.posture(self._agree(sightings)[0]).joints_m
        for frame in shot.frames:
            found = self._networks.depth.search(frame, self._T_world_camera[frame.camera])
            if found and found.hand > _NEW_DEPTH_HAND:
                yield found.joints_m

    def _settle(self, shot: "_Shot", near_m: np.ndarray, last: Moment | None) -> Moment | None:
        """The hand near a guess, or None unless the views bear it out."""
        colour: dict[str, list[Sighting]] = {}
        for _ in range(1 if last else 2):  # A guess from one view crops the others badly.
            colour = colour or self._by_colour(shot, near_m)
            patches = {
                frame.camera: cut_patch(frame, self._T_world_camera[frame.camera], near_m.mean(0))
                for frame in shot.frames
            }
            # Where colour has had its turn, the depth network would add little.
            rest = {x: patch for x, patch in patches.items() if last is None or x not in colour}
            by_depth = self._by_depth(rest if len(patches) > _FEW_VIEWS else patches, near_m)
            seen = {x: colour.get(x, []) + by_depth.get(x, []) for x in patches}
            if not any(seen.values()):
                return None
            pose, agreeing = self._agree(seen.values())
            near_m = self._body.posture(pose).joints_m

        views = []
        for frame in shot.frames:
            marks = [x.view for x in seen[frame.camera] if any(x is y for y in agreeing)]
            lag_s, depth = (frame.stamp_ns - shot.stamp_ns) / 1e9, patches[frame.camera]
            view = ViewEvidence(frame.camera, lag_s, stack_views(marks), _depth_view(depth))
            if marks and depth is None and frame is shot.in_turn[0]:
                outline = self._colour[frame.camera].outline
                view = view._replace(outline=outline(shot.coloured(frame), *colour[frame.camera]))
            views.append(view)

        # The mesh has many local minima, so it sets out both from the networks and from the past.
        fresh = Moment(shot.stamp_ns, views, angle_prior(*_belief(pose, agreeing)), pose)
        starts = [fresh, replace(fresh, pose=last.pose)] if last else [fresh]
        moment = min(starts, key=lambda x: energy(refine(self._body, x, _FIRST_LENIENCIES)))
        misfits = refine(self._body, moment, _LAST_LENIENCIES)
        moment.first_energy = energy(misfits)
        coloured = any(x is y for (x,) in colour.values() for y in agreeing)
        return moment if _borne_out(misfits, coloured, self._body) else None

    def _by_colour(self, shot: "_Shot", near_m: np.ndarray) -> dict[str, list[Sighting]]:
        """A network repeats its errors from frame to frame, so views that have depth take turns.

        One that sees no hand passes its turn to the next.
        """
        seen: dict[str, list[Sighting]] = {}
        for turn, frame in enumerate(shot.in_turn):
            due = frame.depth is None or len(shot.frames) <= _FEW_VIEWS or (turn < 2 and not seen)
            if due and (sighting := self._colour[frame.camera].look(shot.coloured(frame), near_m)):
                seen[frame.camera] = [sighting]
        return seen

    def _by_depth(
        self, patches: dict[str, Patch | None], near_m: np.ndarray
    ) -> dict[str, list[Sighting]]:
        estimates = {
            camera: estimate
            for camera, patch in patches.items()
            if patch
            and (estimate := self._networks.depth.estimate(patch, near_m)).hand > _DEPTH_HAND
        }
        joints_m = np.reshape([x.joints_m for x in estimates.values()], (-1, 21, 3))
        poses = poses_from_joints(joints_m, self._body.side)
        return {
            camera: [Sighting(0, _landmarks(estimate), pose, JOINTS_INFORMATION, np.inf)]
            for (camera, estimate), pose in zip(estimates.items(), poses)
        }

    def _agree(self, by_camera: Iterable[list[Sighting]]) -> tuple[Pose, list[Sighting]]:
        """The pose that best explains the landmarks, and the sightings that show that hand."""
        sightings = [sighting for each in by_camera for sighting in each]
        views, body = stack_views([x.view for x in sightings]), self._body
        misses = [_misses(body.posture(x.pose).joints_m, views) for x in sightings]
        best = sightings[np.minimum(misses, 2 * _STRAY).sum(axis=1).argmin()]
        calibration = neutral_calibration()
        prior = angle_prior(best.pose, best.information)
        result = fit(
            body.hand, best.pose, calibration, views, NO_READINGS, prior, FIXED_CALIBRATION, 5
        )
        strays = _misses(result.posture.joints_m, views) > _STRAY
        return result.pose, [x for x, stray in zip(sightings, strays) if not stray] or [best]


class _Shot:
    """A row's frames, whose colour is only decoded when it is asked for."""

    def __init__(self, session: Session, row: int) -> None:
        chunk, self._place = divmod(row, session.info.chunk_frames)
        self._recording = session.recording(chunk)
        self.stamp_ns = int(self._recording.stamp_ns[self._place])
        self.frames = self._recording.frames(self._place, session.cameras, colour=False)
        first = row % max(len(self.frames), 1)
        self.in_turn = self.frames[first:] + self.frames[:first]
        self._coloured: dict[str, Frame] = {}

    def coloured(self, frame: Frame) -> Frame:
        if frame.camera not in self._coloured:
            rgb = self._recording.rgb(self._place, frame.camera)
            self._coloured[frame.camera] = replace(frame, rgb=rgb)
        return self._coloured[frame.camera]


def poses_from_joints(joints_m: np.ndarray, side: str) -> list[Pose]:
    """All (N, 21, 3) at once, which takes no longer than one."""
    if not len(joints_m):
        return []
    parts = joints_m[:, 0], wrist_rotation(joints_m, side), angles_from_joints(joints_m, side)
    return [Pose(*row) for row in zip(*map(np.ascontiguousarray, parts))]


def _misses(joints_m: np.ndarray, views: Views) -> np.ndarray:
    """How far each view's landmarks lie from these joints, in sizes of the hand."""
    T = views.T_camera_world
    ahead_m = joints_m @ T[:, :3, :3].swapaxes(1, 2) + T[:, None, :3, 3]
    misses_m = np.linalg.norm(views.points * ahead_m[..., 2:] - ahead_m[..., :2], axis=-1)
    return misses_m.mean(axis=1) / np.linalg.norm(joints_m[9] - joints_m[0])


def _belief(pose: Pose, sightings: Sequence[Sighting]) -> tuple[Pose, np.ndarray]:
    """The networks' angles, as sure as one of them is: their errors go together."""
    informations = np.array([x.information for x in sightings])
    pull = sum(x.information @ x.pose.angles_rad for x in sightings)
    angles_rad = np.linalg.solve(informations.sum(axis=0), pull)
    return pose._replace(angles_rad=angles_rad), informations.mean(axis=0)


def _landmarks(estimate: DepthEstimate) -> Views:
    z_m, weights, none = estimate.local_m[:, 2], 1 / estimate.sigmas_m, np.zeros(21)
    points = estimate.local_m[:, :2] / z_m[:, None]
    parts = estimate.patch.T_patch_world, points, weights * z_m, z_m, weights, none, none
    return Views(*(np.ascontiguousarray(part[None]) for part in parts))


def _depth_view(patch: Patch | None) -> DepthView | None:
    if patch is None:
        return None
    points_m = np.ascontiguousarray(patch.points_m(_POINT_STRIDE))
    return DepthView(patch.T_patch_world, patch.K, points_m, patch.outside_px())


def _borne_out(misfits: Sequence[Misfit], coloured: bool, body: Body) -> bool:
    """The depth network alone is too easily fooled, so then the mesh must fit as well."""
    if coloured:
        return any(misfit.supports for misfit in misfits)
    snug = _SNUG_COST if body.flesh.any() else _UNMEASURED_SNUG_COST
    return any(x.landmark_cost < 0.5 and x.point_cost < snug for x in misfits)
