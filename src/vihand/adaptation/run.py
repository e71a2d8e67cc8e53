"""From unlabelled footage to a new bundle, within the time given."""

import logging
import math
import shutil
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch

from vihand.adaptation import consistency
from vihand.adaptation.circles import Circles
from vihand.adaptation.clips import pictures_of, read_clips, split
from vihand.adaptation.clock import Clock
from vihand.adaptation.comparison import Comparison, Trial
from vihand.adaptation.correction import correct
from vihand.adaptation.lessons import Lessons
from vihand.adaptation.method import Method
from vihand.adaptation.pseudo_labels import predict, select
from vihand.adaptation.report import write_report
from vihand.adaptation.scene import Room
from vihand.adaptation.search import Searcher, survey
from vihand.adaptation.tuning import Tuning, device
from vihand.errors import InputError, VihandError
from vihand.rig.schema import Rig
from vihand.samples import SIDES
from vihand.training.batches import stacked
from vihand.training.publish import copy_bundle
from vihand.vifnet.bundle import Bundle
from vihand.vifnet.losses import Term

FEWEST_HANDS = 10
_MOST_ROUNDS = 10
_TRAINING_PER_LABELLING = 7
_WARM_UP_SHARE, _LATEST_WARM_UP_SHARE = 0.4, 0.85
_WRITING_S, _SPARE_S = 4, 4  # To write a network; for the report and the exit
_SOLVING = 1.15  # The time to predict and correct, over that to predict
_FINDER_SHARE = 0.15  # Of the time for training
_ROOM_PICTURES, _CIRCLE_EXAMPLES = 24, 150
_VIEW_WEIGHT, _CROSS_MODAL_WEIGHT, _REGISTRATION_WEIGHT = 1.5, 1.0, 2.0

log = logging.getLogger(__name__)


def adapt(
    inputs: Sequence[Path],
    out: Path,
    clock: Clock,
    base: Bundle,
    side: str | None = None,
    rig: Rig | None = None,
) -> str:
    """Write the better of the old and the adapted model to `out`. Returns the report's summary."""
    if out.exists():
        raise InputError(f"{out} exists already, and is never overwritten. Choose another --out.")
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{out.name}.", dir=out.parent) as work:
        run = Adaptation(inputs, clock, base, Path(work), side, rig)
        comparison, objection = _trained_and_judged(run, clock)
        copy_bundle(base if objection else run.bundle, folder := Path(work) / "bundle")
        summary = write_report(folder, comparison, objection, run.facts())
        folder.rename(out)
    return summary


def _trained_and_judged(run: "Adaptation", clock: Clock) -> tuple[Comparison, str | None]:
    started_s, base = clock.now(), run.bundle
    old = Trial.of(run.searchers, run.held_out, run.room.photos)
    unchanged = Comparison.of(run.held_out, old, old)
    if old.is_flawless:
        return unchanged, f"{unchanged.objection}, so none was trained"
    spare_s = 1.5 * (clock.now() - started_s) + _SPARE_S + 0.01 * 60 * clock.minutes
    try:
        if run.learn(clock.end_s - spare_s) is base:
            return unchanged, "there was no time to train one"
    except VihandError:
        return unchanged, "its training went astray"
    new = Trial.of(run.searchers, run.held_out, run.room.photos)
    comparison = Comparison.of(run.held_out, old, new)
    return comparison, comparison.objection


class Adaptation:
    """Reads and labels the footage at once. `work` is a folder for drafts of the bundle."""

    def __init__(
        self,
        inputs: Sequence[Path],
        clock: Clock,
        base: Bundle,
        work: Path,
        side: str | None = None,
        rig: Rig | None = None,
        method: Method = Method(),  # noqa: B008
    ) -> None:
        self._clock, self._base, self._work, self._method = clock, base, work, method
        self._rng, self._steps, self._rounds = np.random.default_rng(0), 0, 0
        self._use(base)
        self._kind, clips = survey(read_clips(inputs, side, rig, clock), self.searchers)
        self._footage = [clip.description for clip in clips]
        self._clips, self.held_out = split(clips)
        self._label()
        self.room = self._room()

    def learn(self, until_s: float) -> Bundle:
        """Rounds of training VIFNet and labelling again, and then the finder. Uses the result."""
        clock, bundle = self._clock, self._base
        if until_s - clock.now() < 2 * _WRITING_S:
            return bundle
        torch.manual_seed(0)
        lessons = self._lessons()
        vifnet = Tuning(bundle, f"{self._kind}_vifnet", self._unlabelled_terms(lessons))
        finder_s = _FINDER_SHARE * (until_s - clock.now())
        finder_s *= finder_s > 15 and self._finder_misses()
        span_s = until_s - finder_s - _WRITING_S - clock.now()
        progress = clock.progress(clock.now() + span_s)
        if span_s > _TRAINING_PER_LABELLING * self._labelling_s:
            self._warm_up(vifnet, lessons, progress, self._labelling_s / span_s)
        left_s = span_s * (1 - progress())
        rounds = np.clip(
            round(left_s / _TRAINING_PER_LABELLING / self._labelling_s), 1, _MOST_ROUNDS
        )
        for end in np.linspace(progress(), 1, rounds + 1)[1:]:
            if vifnet.steps:
                self._publish(vifnet, self._base)
                self._label()
                lessons = self._lessons()
            vifnet.learn(partial(lessons.for_vifnet, self._method.pseudo_labels), progress, end)
        bundle, self._rounds = self._publish(vifnet, self._base), int(rounds)
        self._steps = vifnet.steps
        if finder_s:
            finder = Tuning(bundle, f"{self._kind}_finder")
            finder.learn(lessons.for_finder, clock.progress(until_s - _WRITING_S), 1)
            bundle = self._publish(finder, bundle)
        return bundle

    def facts(self) -> dict[str, object]:
        pictures = pictures_of(self._clips)
        return {
            "footage": self._footage,
            "side": ", ".join(sorted({str(clip.side) for clip in self._clips})),
            "expert": self._kind,
            "pictures_kept_aside": len(pictures_of(self.held_out)),
            "pictures_learned_from": len(pictures),
            "trusted_pseudo_labels": sum(bool(picture.trusted) for picture in pictures),
            "rounds": self._rounds,
            "steps": self._steps,
        }

    def _warm_up(
        self,
        vifnet: Tuning,
        lessons: Lessons,
        progress: Callable[[], float],
        labelling_share: float,
    ) -> None:
        """Learn without pseudo-labels, until just the steps that they are good for are left.

        A network never unlearns the wrong ones that it is taught first, and with too many steps
        on them it learns their errors by heart.
        """
        batches = partial(lessons.for_vifnet, pseudo_labels=False)
        vifnet.learn(batches, progress, _WARM_UP_SHARE)
        share_per_step = _WARM_UP_SHARE / max(vifnet.steps, 1)
        end = 1 - share_per_step * lessons.useful_steps
        vifnet.learn(batches, progress, min(end, _LATEST_WARM_UP_SHARE) - labelling_share)

    def _label(self) -> None:
        started_s = self._clock.now()
        for clip in self._clips:
            predict(clip, self.searchers[str(clip.side)], self._kind, self._method)
        # The solver is not timed, as its first run compiles for a minute.
        self._labelling_s = _SOLVING * (self._clock.now() - started_s) + _WRITING_S
        for clip in self._clips if self._method.solver else ():
            correct(clip, self.bundle, self._kind)
        select(pictures := pictures_of(self._clips), self._method.trusted_share)
        found = sum(picture.label is not None for picture in pictures)
        if found < FEWEST_HANDS:
            raise InputError(
                f"{f'Only {found}' if found else 'None'} of {len(pictures)} pictures showed a hand "
                f"that the model could find, and adapting needs {FEWEST_HANDS}. Record the open "
                "hand near the camera for a moment, before a plain background, and then go on."
            )
        left_min = max(self._clock.end_s - self._clock.now(), 0) / 60
        log.info(
            "The hand is labelled in %d of %d pictures. %.1f min left.",
            found,
            len(pictures),
            left_min,
        )

    def _room(self) -> Room:
        trusted = [(x, str(c.side)) for c in self._clips for x in pictures_of([c]) if x.trusted]
        chosen = trusted[:: math.ceil(len(trusted) / _ROOM_PICTURES)]
        hands = [
            [x.label, *self.searchers[side].hands(x.frame.rgb)] for x, side in chosen if x.label
        ]
        return Room([picture for picture, _ in chosen], hands)

    def _lessons(self) -> Lessons:
        architecture = self._base.record(f"{self._kind}_vifnet").architecture
        gloved = self._kind == "glove"
        return Lessons(self._rng, self._clips, self.room, gloved, architecture, self._method)

    def _unlabelled_terms(self, lessons: Lessons) -> dict[Term, float]:
        method, terms = self._method, dict[Term, float]()
        if method.view_consistency:
            terms[consistency.view_consistency] = _VIEW_WEIGHT
        if method.pseudo_labels and method.registration:
            terms[consistency.registration] = _REGISTRATION_WEIGHT
        if method.cross_modal_consistency:
            count = min(_CIRCLE_EXAMPLES, 20 + round(40 * self._clock.minutes))
            circles, drawn = Circles(), stacked([lessons.simulated() for _ in range(count)])
            circles.learn(drawn["landmarks"], drawn["mask"], self._clock.after(0.02))
            terms[circles.to(device()).cross_modal_consistency] = _CROSS_MODAL_WEIGHT
        return terms

    def _finder_misses(self) -> bool:
        """Whether it overlooks enough hands to be worth the time. Its VIFNet is not asked."""
        found = [
            any(region.difference(x.label.region) < 0.4 for region in expert.find(x.frame.rgb))
            for clip in self._clips
            for expert in [self.searchers[str(clip.side)].experts[self._kind]]
            for x in pictures_of([clip])[::5]
            if x.label
        ]
        return sum(found) < 0.9 * len(found)

    def _publish(self, tuning: Tuning, base: Bundle) -> Bundle:
        draft = Path(tempfile.mkdtemp(dir=self._work))
        bundle = tuning.write(base, draft, self._footage)
        if self.bundle is not self._base:
            shutil.rmtree(self.bundle.folder)
        self._use(bundle)
        return bundle

    def _use(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.searchers = {side: Searcher(bundle, side) for side in SIDES}
