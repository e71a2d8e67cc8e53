"""Corrects pseudo-labels with the tracker's solver, by whatever else the footage knows.

That is the neighbouring pictures, the other cameras, depth, the glove, and a hand's joint limits.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from vihand.adaptation.clips import Clip, Moment, Picture
from vihand.adaptation.estimates import apart, averaged, reframed
from vihand.geometry.camera import project
from vihand.geometry.transforms import apply, inverse
from vihand.hand.kinematics import Linkage
from vihand.hand.model import load_hand_model
from vihand.hand.wearer import Wearer
from vihand.solver.evidence import angle_information, stack_views
from vihand.solver.fit import Fit
from vihand.tracking.fusion import Fusion
from vihand.tracking.sighting import Observer, Sighting
from vihand.training.examples import landmarks_of
from vihand.training.recorded import crop_frame
from vihand.vifnet.bundle import Bundle
from vihand.vifnet.crop import region_around
from vihand.vifnet.runtime import Estimate, Student

_NEIGHBOURS = 3  # On each side
_NEIGHBOURHOOD_NS = 250_000_000
_STILL = 0.25  # Neighbours further apart than this, in half-widths, say nothing of what is between.
_MOTION_DOUBT = 0.4
_AGREEING_SIGMAS = 2.0
_SKELETON_ERROR = 0.07  # In half-widths


def correct(clip: Clip, bundle: Bundle, kind: str) -> None:
    assert clip.side is not None
    wearer = Wearer.from_size(clip.rig.wearer) if clip.rig.wearer else None
    student = Student(bundle, clip.side)
    fusion = Fusion(wearer or load_hand_model().wearer, wearer is not None, clip.side, student)
    information = angle_information(bundle.record(f"{kind}_vifnet").angle_covariance_rad2)
    poses = {n: c.pose.T_world_camera if c.pose else np.eye(4) for n, c in clip.rig.cameras.items()}
    sightings = {
        picture: _sighting(strip, k, poses[picture.frame.camera], fusion.linkage, information)
        for strip in clip.strips()
        for k, picture in enumerate(strip)
        if picture.label
    }
    for settled in (False, True):  # The first pass measures the hand and calibrates the glove.
        for moment in clip.moments:
            seen = [sightings[picture] for picture in moment.pictures if picture in sightings]
            if seen:
                fit = fusion.with_cameras(sorted(seen, key=lambda x: x.doubt), moment.glove)
                if settled:
                    _relabel(moment, fit, poses)


def _sighting(
    strip: Sequence[Picture], k: int, T: np.ndarray, linkage: Linkage, information: np.ndarray
) -> Sighting:
    """A picture's own evidence, with each pair of its neighbours as one more view."""
    frame, label = strip[k].frame, strip[k].label
    assert label is not None
    own = Observer(T).sighting(frame, label, linkage, information)
    flat = replace(frame, depth=None)
    views = [Observer(T).sighting(flat, x, linkage, information).view for x in _between(strip, k)]
    return own._replace(view=stack_views([own.view, *views]))


def _between(strip: Sequence[Picture], k: int) -> Iterator[Estimate]:
    for gap in range(1, min(_NEIGHBOURS, k, len(strip) - 1 - k) + 1):
        before, after = strip[k - gap], strip[k + gap]
        near = after.frame.stamp_ns - before.frame.stamp_ns < _NEIGHBOURHOOD_NS
        if near and before.label and after.label:
            moved = apart(before.label, after.label)
            if moved.mean() < _STILL:
                middle = averaged([before.label, after.label])
                yield middle._replace(sigmas=np.hypot(middle.sigmas, _MOTION_DOUBT * moved))


def _relabel(moment: Moment, fit: Fit, poses: dict[str, np.ndarray]) -> None:
    """Two views that agree with the fit vouch for it in all, even where no hand was found."""
    labels = {x: _projected(fit, x, inverse(poses[x.frame.camera])) for x in moment.pictures}
    witnesses = sorted(
        picture.score
        for picture, label in labels.items()
        if label
        and picture.seen
        and apart(label, picture.seen).mean() < _AGREEING_SIGMAS * picture.seen.doubt
    )
    for picture, label in labels.items():
        if len(witnesses) >= 2:
            picture.score = witnesses[1]
        if picture.label or len(witnesses) >= 2:
            picture.label = _merged(picture.label, label) if picture.label and label else label
        if picture.label is None:
            picture.score = np.inf


def _merged(own: Estimate, fitted: Estimate) -> Estimate:
    """The fit moves only the landmarks that it plainly contradicts.

    Its skeleton is never quite the wearer's, and that small error would grow with each round.
    """
    squared = apart(fitted, own)[:, None] ** 2
    share = squared / (squared + _SKELETON_ERROR**2)
    uv = share * fitted.landmarks[:, :2] + (1 - share) * fitted.region.to_crop(own.points_px)
    return fitted._replace(landmarks=np.c_[uv, fitted.landmarks[:, 2]])


def _projected(fit: Fit, picture: Picture, T_camera_world: np.ndarray) -> Estimate | None:
    """The fit as VIFNet should see it, unless it is mostly out of this camera's view."""
    frame, joints_m = picture.frame, apply(T_camera_world, fit.posture.joints_m)
    points_px = project(joints_m, frame.K, frame.distortion)
    inside = ((points_px >= 0) & (points_px < frame.rgb.shape[1::-1])).all(axis=1)
    if joints_m[:, 2].min() <= 0 or inside.mean() < 0.5:
        return None
    region = region_around(points_px)
    R_crop_camera = crop_frame(region, frame)[0]
    return Estimate(
        region,
        landmarks_of(region.to_crop(points_px), joints_m @ R_crop_camera.T),
        reframed(picture.seen, region).sigmas if picture.seen else np.zeros(21),
        fit.pose.angles_rad,
        R_crop_camera @ T_camera_world[:3, :3] @ fit.pose.R_world_wrist,
        hand=1.0,
        gloved=np.nan,
        other_side=0.0,
    )
