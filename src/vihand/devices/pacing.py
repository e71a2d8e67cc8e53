"""When to wake: for a recorded sample, or to read a glove."""

import time

READ_PERIOD_S = 0.004  # Just under a round of the sensors at 200 Hz


def wait_until(stamp_ns: int, timeout_s: float) -> bool:
    """Sleep until the wall clock reaches the stamp, or the timeout. True if it was reached."""
    wait_s = (stamp_ns - time.time_ns()) * 1e-9
    if wait_s > 0:
        time.sleep(min(wait_s, timeout_s))
    return wait_s <= timeout_s


class Breather:
    """Waking costs more than reading a sample, so a busy glove is read a few samples at a time.

    A sample that ends a pause is read at once. In a steady stream, the mean wait is half a period.
    """

    def __init__(self) -> None:
        self._due_s = 0.0

    def wait(self) -> None:
        """Call before waiting for the device."""
        if (wait_s := self._due_s - time.monotonic()) > 0:
            time.sleep(wait_s)

    def woke(self) -> None:
        self._due_s = time.monotonic() + READ_PERIOD_S
