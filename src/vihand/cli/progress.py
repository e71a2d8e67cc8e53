"""A progress bar for commands that go through frames."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int | None], None]]:
    """Gives a function to call with the count done and the total. Only a terminal shows it."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task("Starting. The first run compiles for a minute.", total=None)
        yield lambda done, total: bar.update(task, description=title, completed=done, total=total)
