"""Judging a bundle without labels, on footage that it has not learned from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vihand.adaptation.clips import Clip, Picture
from vihand.adaptation.estimates import apart
from vihand.adaptation.pseudo_labels import instability, second_looks
from vihand.adaptation.registration import implausibility
from vihand.adaptation.search import Searcher
from vihand.tracking.follower import Follower
from vihand.vifnet.runtime import Estimate

# In half-widths of the crop, which are about 12 cm.
UNSTEADY = 0.035
_AS_BAD_AS_LOST = 0.07
_TRACKED_ALREADY = 0.017  # Below it there is little to gain, and a change is mostly a risk.
_LARGEST_DRIFT = 0.1
_ENOUGH_FALL = 0.85
_REMNANTS = 4  # A better model sees the odd hand that was not wholly painted out.


@dataclass(frozen=True)
class Trial:
    """What a bundle made of each held-out picture, following the hand as the tracker does."""

    seen: list[Estimate | None]
    instabilities: np.ndarray  # Infinite where the hand was lost
    false_hands: int  # In the pictures of the room without its hands

    @property
    def is_flawless(self) -> bool:
        """No other model could then be called better."""
        return len(self.seen) > 0 and bool(self.instabilities.mean() < _TRACKED_ALREADY)

    @classmethod
    def of(
        cls, searchers: dict[str, Searcher], clips: Sequence[Clip], rooms: Sequence[np.ndarray]
    ) -> "Trial":
        seen, instabilities = [], []
        for side, strip in _strips(clips):
            follower = Follower(list(searchers[side].experts.values()), side, quiet=True)
            for picture in strip:
                seen.append(found := follower.look(picture.frame.rgb, None))
                looks = found and [found, *second_looks(follower.expert, picture.frame.rgb, found)]
                instabilities.append(instability(looks) if looks else np.inf)
        searcher = searchers[str(clips[0].side) if clips else "right"]
        return cls(seen, np.array(instabilities), sum(bool(searcher.hands(rgb)) for rgb in rooms))


@dataclass(frozen=True)
class Comparison:
    pictures: list[Picture]
    old: Trial
    new: Trial

    @classmethod
    def of(cls, clips: Sequence[Clip], old: Trial, new: Trial) -> "Comparison":
        return cls([picture for _, strip in _strips(clips) for picture in strip], old, new)

    @property
    def with_hand(self) -> np.ndarray:
        """The pictures in which either model saw one."""
        return np.isfinite(self.old.instabilities) | np.isfinite(self.new.instabilities)

    def measures(self, trial: Trial) -> dict[str, float]:
        """Lower is better in each."""
        instabilities, count = trial.instabilities[self.with_hand], max(self.with_hand.sum(), 1)
        both = [k for k, pair in enumerate(zip(self.old.seen, self.new.seen)) if all(pair)]
        poses = [found.landmarks for k in both if (found := trial.seen[k])]
        return {
            "lost": np.isinf(instabilities).sum() / count,
            "doubtful": (instabilities > UNSTEADY).sum() / count,
            "instability": _mean(trial.instabilities[both].tolist()),
            "implausibility": _mean([implausibility(pose) for pose in poses]),
            "false_hands": trial.false_hands,
        }

    @property
    def drift(self) -> float:
        """How far the new model is from the old where that was steady, and so probably right."""
        rows = zip(self.old.seen, self.new.seen, self.old.instabilities <= UNSTEADY)
        return _mean(
            [apart(old, new).mean() for old, new, steady in rows if old and new and steady]
        )

    @property
    def objection(self) -> str | None:
        """Why the new model cannot be called better, if it cannot."""
        if not self.with_hand.any():
            return "neither model saw a hand in the footage that was kept aside"
        old, new = (
            np.minimum(trial.instabilities[self.with_hand], _AS_BAD_AS_LOST).mean()
            for trial in (self.old, self.new)
        )
        if old < _TRACKED_ALREADY:
            return "the old one tracks this footage already"
        if new > _ENOUGH_FALL * old:
            return "it is hardly steadier, or no steadier at all"
        if self.drift > _LARGEST_DRIFT:
            return "it contradicts the old one where that was sure"
        if self.new.false_hands > self.old.false_hands + _REMNANTS:
            return "it sees more hands where there are none"
        return None


def _strips(clips: Sequence[Clip]) -> list[tuple[str, list[Picture]]]:
    return [(str(clip.side), strip) for clip in clips for strip in clip.strips()]


def _mean(values: list[float]) -> float:
    return float(np.mean(values)) if values else 0.0
