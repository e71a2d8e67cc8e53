"""Which of a moment's views to track, on a machine that is too slow for all of them."""

from collections.abc import Sequence
from statistics import median

from vihand.sync.synchroniser import View

MIN_VIEWS = 2  # One alone leaves the hand's distance in doubt.
# Of the time between moments, for tracking one. The glove and the messages need the rest.
_TOO_BUSY, _AFFORDABLE = 0.7, 0.6


class ViewBudget:
    """Leaving views out costs less than skipping moments, which halves the rate and adds lag.

    The same cameras stay in use while they see the hand, since each swap moves the pose a little.
    """

    def __init__(self, cameras: Sequence[str]) -> None:
        self._cameras = list(cameras)  # The preferred ones first
        self._limit = len(cameras)
        self._costs_s: list[float] = []  # For each view of recent moments

    def choose(self, views: list[View]) -> list[View]:
        ranked = sorted((view.camera for view in views), key=self._cameras.index)
        return [view for view in views if view.camera in ranked[: self._limit]]

    def note(self, views: int, spent_s: float, saw_hand: bool) -> None:
        self._costs_s.append(spent_s / views)
        if not saw_hand:
            self._cameras = self._cameras[self._limit :] + self._cameras[: self._limit]

    def review(self, moments_hz: float) -> None:
        """Call about once a second, with the rate at which moments have arrived."""
        costs_s, self._costs_s = self._costs_s, []
        if not costs_s or not moments_hz:
            return
        share = median(costs_s) * moments_hz
        if self._limit * share > _TOO_BUSY:
            self._limit = max(MIN_VIEWS, int(_TOO_BUSY / share))
        elif self._limit < len(self._cameras) and (self._limit + 1) * share < _AFFORDABLE:
            self._limit += 1
