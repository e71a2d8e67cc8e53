"""One round of SemiHand's labelling: predict, score, register, select. Eq. are the paper's."""

from collections.abc import Sequence

import numpy as np

from vihand.adaptation.clips import Clip, Picture
from vihand.adaptation.estimates import apart, averaged
from vihand.adaptation.method import Method
from vihand.adaptation.registration import implausibility, registered
from vihand.adaptation.search import Searcher
from vihand.vifnet.crop import Region, region_around
from vihand.vifnet.runtime import Estimate, Expert

# Turn and zoom. VIFNet sees upright crops, so the paper's quarter turns would tell nothing.
_PERTURBATIONS = ((0.2, 1.0), (-0.2, 1.12), (0.0, 0.92))
_PLAUSIBILITY_WEIGHT = 0.5
_SAME_POSE = 0.15


def predict(clip: Clip, searcher: Searcher, kind: str, method: Method) -> None:
    for strip in clip.strips():
        for picture, found in zip(strip, searcher.follow(strip, kind)):
            _predict(picture, found, searcher.experts[kind], method)


def second_looks(expert: Expert, rgb: np.ndarray, found: Estimate) -> list[Estimate]:
    x_px, y_px, size_px, angle_rad = region_around(found.points_px)
    regions = (Region(x_px, y_px, size_px * z, angle_rad + turn) for turn, z in _PERTURBATIONS)
    return [expert.estimate(rgb, region, None) for region in regions]


def instability(looks: Sequence[Estimate]) -> float:
    """How far the mean landmark lies from its average over these looks at one picture."""
    mean = averaged(looks)
    return float(np.mean([apart(mean, look) for look in looks]))


def _predict(picture: Picture, found: Estimate | None, expert: Expert, method: Method) -> None:
    earlier = picture.label if picture.trusted else None
    picture.seen, picture.label, picture.score = None, None, np.inf
    if found is None:
        return
    looks = [found, *second_looks(expert, picture.frame.rgb, found)]
    seen = averaged(looks)
    if earlier and apart(seen, earlier).mean() < _SAME_POSE:
        seen = averaged([seen, earlier._replace(sigmas=seen.sigmas)])  # Eq. 7
    picture.seen = picture.label = seen
    # Eq. 8, and the network's own doubt, which ranks errors better than either of its terms.
    picture.score = instability(looks) + _PLAUSIBILITY_WEIGHT * implausibility(seen.landmarks)
    picture.score += seen.doubt
    if method.registration:  # Eq. 6 pulls as hard towards p̂ as towards r.
        picture.label = seen._replace(landmarks=(seen.landmarks + registered(seen.landmarks)) / 2)


def select(pictures: Sequence[Picture], trusted_share: float) -> None:
    scores = [picture.score for picture in pictures if picture.label]
    threshold = np.quantile(scores, trusted_share) if scores else 0
    for picture in pictures:
        picture.trusted = picture.score <= threshold
