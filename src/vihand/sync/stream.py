"""The timing of one stream of stamped samples, and what is wrong with it."""

from collections import Counter, deque
from enum import Enum, auto
from statistics import median_low

JUMP_NS = 1_000_000_000  # A step back this long is a new start, not a sample out of order.
SILENCE_NS = 300_000_000
_WINDOW = 31
_BACKWARD_RUN = 5  # So many stamps in a row behind the newest: a loop shorter than JUMP_NS.


class Order(Enum):
    NEWEST = auto()
    BEHIND = auto()
    JUMPED_BACK = auto()


class Fault(Enum):
    """Why a sample went unused, in words that follow a count."""

    LOST = "lost on the way"
    OUT_OF_ORDER = "out of order"
    LATE = "too late to be matched"
    UNMATCHED = "with no partner within the tolerance"
    OTHER_CLOCK = "stamped over a second away from the other streams"
    SKIPPED = "skipped because the tracker was busy"
    LEFT_OUT = "left out so that the other cameras keep their rate"
    INVALID = "invalid"


class Stream:
    """Stamps are on the sensor's clock and arrivals on the caller's; the two may differ."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.count = 0
        self.jumps = 0
        self.faults: Counter[Fault] = Counter()
        self.newest_ns = 0
        self.arrived_ns: int | None = None
        self.skew_ns: int | None = None  # From the last moment that it was matched to
        self._gaps_ns: deque[int] = deque(maxlen=_WINDOW)
        self._delays_ns: deque[int] = deque(maxlen=_WINDOW)
        self._behind = 0

    def note(self, stamp_ns: int, now_ns: int) -> Order:
        step_ns = stamp_ns - self.newest_ns
        first = self.arrived_ns is None
        self.count += 1
        self.arrived_ns = now_ns
        self._delays_ns.append(now_ns - stamp_ns)
        if first or step_ns > 0:
            if not first:
                self._gaps_ns.append(step_ns)
            self.newest_ns, self._behind = stamp_ns, 0
            return Order.NEWEST
        self._behind += step_ns < 0
        if step_ns >= -JUMP_NS and self._behind < _BACKWARD_RUN:
            return Order.BEHIND
        self.newest_ns, self._behind = stamp_ns, 0
        self.jumps += 1
        self._delays_ns.clear()
        self._delays_ns.append(now_ns - stamp_ns)
        return Order.JUMPED_BACK

    @property
    def period_ns(self) -> int:
        return median_low(self._gaps_ns or [0])

    @property
    def delay_ns(self) -> int:
        """From stamp to arrival, including any offset between the two clocks."""
        return median_low(self._delays_ns or [0])

    def is_live(self, now_ns: int) -> bool:
        if self.arrived_ns is None:
            return False
        quiet_ns = now_ns - self.arrived_ns
        return quiet_ns < SILENCE_NS or quiet_ns < 3 * self.period_ns
