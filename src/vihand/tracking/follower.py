"""Finds the hand in one camera's images, and stays on it."""

import logging
import math
from collections.abc import Iterator, Sequence

import numpy as np

from vihand.vifnet.crop import Region, region_around
from vihand.vifnet.runtime import QUICK_SCENE_PX, SCENE_PX, Estimate, Expert

# Probabilities. It takes more to believe in a new hand than to keep one.
_NEW_HAND, _KEPT_HAND, _PROMISING, _DECOY = 0.95, 0.3, 0.1, 0.03
_OWN_SIDE, _OTHER_SIDE = 0.2, 0.7  # In between, the last frames decide.
_BARE, _GLOVED = 0.15, 0.6
_ASKING_PERIOD = 30  # Frames
_PLAIN = 0.07  # No expert is often this sure of a decoy, nor the bare one of a glove.
# The mean landmark's, in half-widths of the crop
_NEW_SIGMA, _CONFIRMING_SIGMA, _KEPT_SIGMA = 0.11, 0.125, 0.2
_CENTRED = 0.11  # `Region.difference`, beyond which the crop is cut again
# Within these it stays put, on a moving and on a still hand, as a new crop moves the landmarks.
_UNMOVED, _UNMOVED_AT_REST, _RESTING_FRAMES = 0.02, 0.05, 4
_LOOKS = 3
_SIDE_GAIN = 0.15
# Whose finder, where 0 is the expert in use, and at what size
_SEARCHES = ((0, QUICK_SCENE_PX), (1, SCENE_PX), (0, SCENE_PX), (1, QUICK_SCENE_PX))
_DECOY_MEMORY, _DOUBTFUL_MEMORY = 20, 10  # Frames

log = logging.getLogger(__name__)


class Follower:
    def __init__(self, experts: Sequence[Expert], side: str, quiet: bool = False) -> None:
        self._experts, self._side = list(experts), side  # The one in use comes first.
        for expert in experts:
            expert.load()
        self._region: Region | None = None
        self._decoys: list[tuple[int, Expert, Region]] = []  # Until which miss, and for whom
        self._shift_px = (0.0, 0.0)
        self._other_side = 0.0  # A running mean, since one view of a silhouette can mislead
        self._misses = self._followed = self._stayed = 0
        self._told_of_other_side = quiet

    @property
    def expert(self) -> Expert:
        return self._experts[0]

    def look(
        self, rgb: np.ndarray, imu: np.ndarray | None, hint: Region | None = None
    ) -> Estimate | None:
        """`hint` is where other cameras put the hand, which spares the search."""
        estimate = self._follow(rgb, imu) or self._acquire(rgb, imu, hint)
        if estimate is None:
            self._region, self._misses = None, self._misses + 1
            return None
        last, self._misses, self._decoys = self._region, 0, []
        now = region_around(estimate.points_px)
        leeway = _UNMOVED_AT_REST if self._stayed >= _RESTING_FRAMES else _UNMOVED
        self._region = now = last if last and last.difference(now) < leeway else now
        self._stayed = self._stayed + 1 if now is last else 0
        smooth = last is not None and last.difference(now) < 0.3
        self._shift_px = (now.x_px - last.x_px, now.y_px - last.y_px) if last and smooth else (0, 0)
        return estimate

    def let_go(self) -> None:
        self._region = None

    def _follow(self, rgb: np.ndarray, imu: np.ndarray | None) -> Estimate | None:
        if self._region is None:
            return None
        x_px, y_px, *rest = self._region
        ahead = Region(x_px + self._shift_px[0] / 2, y_px + self._shift_px[1] / 2, *rest)
        self._followed += 1
        ask = self._followed % _ASKING_PERIOD == 0
        expert, estimate = self._settle(self.expert, rgb, ahead, imu, 0.0 if ask else math.inf)
        self._other_side += _SIDE_GAIN * (estimate.other_side - self._other_side)
        if not is_still_a_hand(estimate) or self._other_side > _OTHER_SIDE:
            return None
        self._use(expert)
        return estimate

    def _acquire(
        self, rgb: np.ndarray, imu: np.ndarray | None, hint: Region | None
    ) -> Estimate | None:
        found = []
        for finder, regions in self._candidates(rgb, hint):
            for region in regions:
                expert, estimate = self._settle(finder, rgb, region, imu, _PLAIN)
                # The longer the scene has been empty, the less a second look is likely to differ.
                wait = min(self._misses // 2, _DOUBTFUL_MEMORY)
                wait = _DECOY_MEMORY if estimate.hand < _DECOY else wait
                self._decoys.append((self._misses + wait, finder, region))
                if is_a_hand(estimate) and _confirmed(expert, rgb, estimate, imu):
                    found.append((expert, estimate))
                    if estimate.other_side < _OWN_SIDE:
                        break
            if found:
                break
        if not found:
            return None
        expert, estimate = min(found, key=lambda pair: pair[1].other_side)
        self._other_side += _SIDE_GAIN * (estimate.other_side - self._other_side)
        doubt = max(estimate.other_side, self._other_side + _OWN_SIDE)
        if estimate.other_side > _OWN_SIDE and doubt > _OTHER_SIDE:
            self._tell_of_other_side()
            return None
        self._use(expert)
        self._other_side = min(self._other_side, 0.5)
        return estimate

    def _candidates(
        self, rgb: np.ndarray, hint: Region | None
    ) -> Iterator[tuple[Expert, list[Region]]]:
        """The first frame without a hand gets every search. After that they take turns.

        Whatever was lately found to be no hand is passed over, unless it has moved.
        """
        self._decoys = [x for x in self._decoys if self._misses < x[0]]
        if hint is not None:
            yield self.expert, [hint]
            return
        turn = (self._misses - 1) % len(_SEARCHES)
        for rank, scene_px in _SEARCHES[turn : turn + 1] if self._misses else _SEARCHES:
            expert = self._experts[rank]
            decoys = [region for _, judge, region in self._decoys if judge is expert]
            regions = expert.find(rgb, scene_px)
            yield expert, [x for x in regions if all(x.difference(y) > _CENTRED for y in decoys)]

    def _settle(
        self, expert: Expert, rgb: np.ndarray, region: Region, imu: np.ndarray | None, doubt: float
    ) -> tuple[Expert, Estimate]:
        """Look at a region with the expert for that kind of hand.

        Only the glove's expert has seen enough of both kinds to tell, so it is asked whenever
        the other has more than this `doubt`.
        """
        estimate = centred(expert, rgb, region, imu)
        other = next(each for each in self._experts if each is not expert)
        unsuited = estimate.doubt > doubt if expert.name == "bare" else estimate.gloved < _BARE
        if unsuited and estimate.hand > _PROMISING:
            second = centred(other, rgb, region_around(estimate.points_px), imu)
            if second.hand > 0.5 and (other.name == "bare" or second.gloved > _GLOVED):
                return other, second
        return expert, estimate

    def _use(self, expert: Expert) -> None:
        self._experts.sort(key=lambda other: other is not expert)

    def _tell_of_other_side(self) -> None:
        if self._misses >= 15 and not self._told_of_other_side:
            self._told_of_other_side = True
            log.warning(
                "The hand in view does not look like a %s hand, so it is not tracked. "
                "To track it, choose the other side, and check that the image is not mirrored.",
                self._side,
            )


def is_a_hand(estimate: Estimate) -> bool:
    return estimate.hand > _NEW_HAND and estimate.doubt < _NEW_SIGMA


def is_still_a_hand(estimate: Estimate) -> bool:
    return estimate.hand > _KEPT_HAND and estimate.doubt < _KEPT_SIGMA


def _confirmed(expert: Expert, rgb: np.ndarray, estimate: Estimate, imu: np.ndarray | None) -> bool:
    """What only resembles a hand seldom does so in a turned and wider crop too."""
    if estimate.doubt < _PLAIN:
        return True
    x_px, y_px, size_px, angle_rad = estimate.region
    again = expert.estimate(rgb, Region(x_px, y_px, 1.15 * size_px, angle_rad + 0.3), imu)
    return again.hand > _NEW_HAND and again.doubt < _CONFIRMING_SIGMA


def centred(expert: Expert, rgb: np.ndarray, region: Region, imu: np.ndarray | None) -> Estimate:
    """Look again until the crop is centred on the hand."""
    for _ in range(_LOOKS):
        estimate = expert.estimate(rgb, region, imu)
        region = region_around(estimate.points_px)
        if estimate.hand < _PROMISING or region.difference(estimate.region) < _CENTRED:
            break
    return estimate
