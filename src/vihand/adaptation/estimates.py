"""Moving what VIFNet saw from one crop to another, and comparing and averaging it."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from vihand.training.examples import roll
from vihand.vifnet.crop import Region
from vihand.vifnet.runtime import Estimate


def reframed(estimate: Estimate, region: Region) -> Estimate:
    zoom = estimate.region.size_px / region.size_px
    return estimate._replace(
        region=region,
        landmarks=np.c_[region.to_crop(estimate.points_px), zoom * estimate.landmarks[:, 2]],
        sigmas=zoom * estimate.sigmas,
        R_crop_wrist=roll(region.angle_rad - estimate.region.angle_rad) @ estimate.R_crop_wrist,
    )


def averaged(estimates: Sequence[Estimate]) -> Estimate:
    """In the first one's crop."""
    _, landmarks, sigmas, angles_rad, rotations, *verdicts = zip(
        *(reframed(each, estimates[0].region) for each in estimates)
    )
    return Estimate(
        estimates[0].region,
        np.mean([points - (0, 0, points[:, 2].mean()) for points in landmarks], axis=0),
        np.mean(sigmas, axis=0),
        np.mean(angles_rad, axis=0),
        Rotation.from_matrix(np.array(rotations)).mean().as_matrix(),
        *np.mean(verdicts, axis=1),
    )


def apart(a: Estimate, b: Estimate) -> np.ndarray:
    """Each landmark's distance (21,) in the image, in half-widths of the first one's crop."""
    return np.linalg.norm(a.points_px - b.points_px, axis=1) * 2 / a.region.size_px
