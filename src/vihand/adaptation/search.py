"""Finding the hand in recorded pictures, where the next picture helps as much as the last."""

import logging
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from vihand.adaptation.clips import Clip, Picture, pictures_of
from vihand.samples import SIDES
from vihand.tracking.follower import centred, is_a_hand, is_still_a_hand
from vihand.vifnet.bundle import EXPERTS, Bundle
from vihand.vifnet.crop import Region, region_around
from vihand.vifnet.runtime import Estimate, Expert

_GLANCES = 24  # Pictures that decide the side and the kind of hand
_LEFT_MARGIN = 1.3  # A glove's side is hard to tell, and most hands are right ones.
_GLOVED = 0.4
_WORSE = 1.1  # A picture with this much more doubt than its neighbour is tried from there too.

log = logging.getLogger(__name__)


class Searcher:
    """A bundle's networks for hands of one side."""

    def __init__(self, bundle: Bundle, side: str) -> None:
        self.experts = {name: Expert(bundle, name, side) for name in EXPERTS}

    def hands(self, rgb: np.ndarray, kind: str | None = None) -> list[Estimate]:
        """All that the finders propose and VIFNet is sure of: that of `kind`, or else their own."""
        proposed = (
            centred(self.experts[kind or name], rgb, region, None)
            for name, expert in self.experts.items()
            for region in expert.find(rgb)
        )
        return [estimate for estimate in proposed if is_a_hand(estimate)]

    def follow(self, strip: Sequence[Picture], kind: str) -> list[Estimate | None]:
        """The hand in each of one camera's pictures, starting from where it was last seen."""

        def retry(k: int, region: Region) -> None:
            new, old = centred(self.experts[kind], strip[k].frame.rgb, region, None), found[k]
            if is_still_a_hand(new) and (old is None or _cost(new) < _cost(old)):
                found[k] = new

        def inherit(k: int, neighbour: Estimate | None) -> None:
            own = found[k]
            if neighbour and (own is None or _cost(own) > _WORSE * _cost(neighbour)):
                retry(k, region_around(neighbour.points_px))

        found: list[Estimate | None] = [None] * len(strip)
        for k, picture in enumerate(strip):
            if known := picture.label or picture.seen:
                retry(k, region_around(known.points_px))
            inherit(k, found[k - 1] if k else None)
            if (own := found[k]) is None or not is_a_hand(own):
                hands = self.hands(picture.frame.rgb, kind) + ([own] if own else [])
                found[k] = min(hands, key=_cost, default=None)
        for later, k in pairwise(reversed(range(len(strip)))):
            inherit(k, found[later])
        return found


def _cost(estimate: Estimate) -> float:
    return estimate.doubt * (2 - estimate.hand + estimate.other_side)


def survey(clips: Sequence[Clip], searchers: dict[str, Searcher]) -> tuple[str, list[Clip]]:
    """Gives each clip a side. Returns the commoner kind of hand, and the clips that may show it."""
    glances = max(_GLANCES // len(clips), 3)
    verdicts = [_glance(clip, searchers, glances) for clip in clips]
    kind = _kind_of([gloved for each in verdicts for gloved in each])
    kept = []
    for clip, gloved in zip(clips, verdicts):
        if gloved and _kind_of(gloved) != kind:
            log.warning(
                "%s is left out, as its hand is of the other kind: bare or gloved.", clip.path
            )
        else:
            kept.append(clip)
    return kind, kept


def _glance(clip: Clip, searchers: dict[str, Searcher], count: int) -> list[float]:
    """Settles the clip's side, and says how likely each hand seen of that side is to be gloved."""
    pictures = pictures_of([clip])
    images = [picture.frame.rgb for picture in pictures[:: -(-len(pictures) // count)]]
    seen, votes = {}, {}
    for side in [clip.side] if clip.side else SIDES:
        best = [(min(searchers[side].hands(rgb), key=_cost, default=None), rgb) for rgb in images]
        seen[side] = [(hand, rgb) for hand, rgb in best if hand]
        votes[side] = sum((1 - hand.other_side) / hand.doubt for hand, _ in seen[side])
    side = clip.side = clip.side or (
        "left" if votes["left"] > _LEFT_MARGIN * votes["right"] else "right"
    )
    judge = searchers[side].experts["glove"]  # The only one that has seen enough of both kinds
    return [judge.estimate(rgb, hand.region, None).gloved for hand, rgb in seen[side]]


def _kind_of(gloved: Sequence[float]) -> str:
    """A hand that was never seen is more likely to wear a glove, which is the harder to find."""
    return "bare" if gloved and np.mean(gloved) < _GLOVED else "glove"
