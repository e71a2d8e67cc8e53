"""The time that adapting may take."""

import time
from collections.abc import Callable

from vihand.errors import InputError

MOST_MINUTES = 24 * 60


class Clock:
    def __init__(self, minutes: float, now: Callable[[], float] = time.monotonic) -> None:
        if not 0 < minutes <= MOST_MINUTES:
            raise InputError(
                f"--minutes is {minutes}. Give more than 0, and at most {MOST_MINUTES}."
            )
        self.now, self.minutes, self.started_s = now, minutes, now()
        self.end_s = self.started_s + 60 * minutes

    def after(self, share: float) -> Callable[[], bool]:
        """Tells when this share of the whole time has passed, from now."""
        due_s = self.now() + share * 60 * self.minutes
        return lambda: self.now() > due_s

    def progress(self, until_s: float) -> Callable[[], float]:
        """From 0 now to 1 at that time."""
        from_s = self.now()
        return lambda: (self.now() - from_s) / (until_s - from_s) if until_s > from_s else 1.0
