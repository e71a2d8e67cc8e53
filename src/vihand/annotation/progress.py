"""Shows how far each stage of a run has come."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[str, int, int], None]  # The stage, and how much of it is done, of how much

logger = logging.getLogger(__name__)


def quiet(stage: str, done: int, total: int) -> None:
    pass


def logged(stage: str, done: int, total: int) -> None:
    """A line at each tenth."""
    if 10 * done // total != 10 * (done - 1) // total:
        logger.info("%s: %d of %d", stage, done, total)


@contextmanager
def shown() -> Iterator[Progress]:
    """Bars in a terminal, and lines in a log."""
    if not sys.stderr.isatty():
        yield logged
        return
    from rich import progress as bars
    from rich.console import Console

    # No thread of its own redraws it, since workers can only be forked while there is none.
    with bars.Progress(console=Console(stderr=True), auto_refresh=False) as display:
        tasks: dict[str, bars.TaskID] = {}

        def update(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = display.add_task(stage)
            display.update(tasks[stage], completed=done, total=total, refresh=True)

        yield update
