import numpy as np
import pytest

from vihand.samples import SITES
from vihand.sync.health import HealthCheck
from vihand.sync.stream import Fault
from vihand.sync.synchroniser import GloveRound, Moment, Reading, Restart, Synchroniser, View
from vihand.sync.view_budget import ViewBudget

MS = 1_000_000
START = 100_000 * MS


def stream(kind, name, period_ms=33, phase_ms=0, delay_ms=0, start_ms=0, end_ms=3300, clock_ms=0):
    """Rows of arrival, kind, name and stamp."""
    return [
        (START + (t + delay_ms) * MS, kind, name, START + (t + clock_ms) * MS)
        for t in range(start_ms + phase_ms, end_ms, period_ms)
    ]


def glove(sites=SITES, **timing):
    return [row for site in sites for row in stream("imu", site, period_ms=10, **timing)]


def play(sync, rows):
    """Each event with the time at which it came out. An item is its own stamp."""
    out = []
    for now, kind, name, stamp in sorted(rows, key=lambda row: row[0]):
        while (deadline := sync.deadline_ns) and deadline <= now:
            out += [(deadline, event) for event in sync.take(deadline)]
        getattr(sync, f"add_{kind}")(name, stamp, stamp, now)
        out += [(now, event) for event in sync.take(now)]
    return out


def only(kind, out):
    return [(now, event) for now, event in out if isinstance(event, kind)]


@pytest.mark.parametrize("seed", range(5))
def test_free_running_cameras_are_matched_to_the_nearest_images(seed):
    rng = np.random.default_rng(seed)
    cameras, rows = list("abcde"), []
    for camera in cameras:
        phase = 0 if camera == "a" else int(rng.integers(33))
        for kind in ("color", "depth"):
            rows += stream(kind, camera, phase_ms=phase, delay_ms=int(rng.integers(12)))
    moments = [m for _, m in only(Moment, play(Synchroniser(cameras), rows))]
    settled = [m for m in moments if START + 200 * MS < m.stamp_ns < START + 3200 * MS]
    assert np.diff([m.stamp_ns for m in settled]).tolist() == [33 * MS] * 89
    for moment in settled:
        assert [view.camera for view in moment.views] == cameras
        assert all(abs(view.color - moment.stamp_ns) <= 16 * MS for view in moment.views)
        assert all(view.depth == view.color for view in moment.views)


def test_a_frame_follows_every_imu_sample_up_to_its_stamp():
    out = play(Synchroniser(["a"], SITES), stream("color", "a") + glove(delay_ms=15))
    for index, (_, moment) in enumerate(out):
        if isinstance(moment, Moment) and moment.stamp_ns > START + 100 * MS:
            assert all(r.stamp_ns > moment.stamp_ns for _, r in only(Reading, out[index:]))
    assert len(only(Moment, out)) == 100


def test_nothing_waits_for_a_sample_that_is_not_due():
    out = play(Synchroniser(["a"], SITES), glove() + stream("color", "a", phase_ms=13))
    assert all(now == event.stamp_ns for now, event in out)
    assert len(only(Moment, out)) == 100


def test_rounds_keep_the_gloves_rate_when_a_sensor_dies():
    rows = glove(SITES[:6]) + glove(SITES[6:], end_ms=1000)
    stamps = [event.stamp_ns for _, event in only(GloveRound, play(Synchroniser([], SITES), rows))]
    assert np.diff(stamps[2:]).max() <= 20 * MS
    assert len(set(stamps)) >= 325


@pytest.mark.parametrize("dead", "ab")
def test_a_camera_that_stops_is_named_and_the_other_carries_on(dead):
    sync = Synchroniser("ab")
    rows = [row for c in "ab" for row in stream("color", c, end_ms=1000 if c == dead else 3300)]
    moments = only(Moment, play(sync, rows))
    assert len(moments) >= 92
    assert max(now - m.stamp_ns for now, m in moments) <= 50 * MS
    assert all(now == m.stamp_ns for now, m in moments[-50:])
    health = HealthCheck(sync.color[dead], START)(START + 3300 * MS)
    assert health.silent and health.problems[0] == "missing for 2.3 s"


def test_a_stream_that_is_always_late_delays_nothing():
    sync = Synchroniser("a")
    moments = only(Moment, play(sync, stream("color", "a") + stream("depth", "a", delay_ms=120)))
    assert len(moments) == 100
    assert all(now == m.stamp_ns and m.views[0].depth is None for now, m in moments)
    health = HealthCheck(sync.depth["a"], START)(START + 3400 * MS)
    assert health.problems == ["100 too late to be matched"]
    assert health.figures["latency_ms"] == 120


def test_samples_out_of_order_never_turn_time_back():
    rng = np.random.default_rng(0)
    rows = stream("color", "a") + glove(["palm"])
    sync = Synchroniser("a", ["palm"])
    out = play(sync, [(now + 45 * MS * (rng.random() < 0.1), *rest) for now, *rest in rows])
    for kind in (Moment, Reading):
        assert np.diff([event.stamp_ns for _, event in only(kind, out)]).min() > 0
    assert not only(Restart, out)
    assert len(only(Moment, out)) + sync.color["a"].faults.total() == 100
    assert sync.imu["palm"].faults[Fault.OUT_OF_ORDER] == 330 - len(only(Reading, out)) > 0


@pytest.mark.parametrize("length_ms", [660, 3300])
def test_a_looping_bag_restarts_once_a_loop(length_ms):
    rows = []
    for start in (0, length_ms, 2 * length_ms):
        timing = {"start_ms": start, "end_ms": start + length_ms, "clock_ms": -start}
        rows += glove(**timing) + stream("color", "a", **timing) + stream("color", "b", **timing)
    out = play(Synchroniser("ab", SITES), rows)
    assert len(only(Restart, out)) == 2
    paired = [m for _, m in only(Moment, out) if len(m.views) == 2]
    assert len(paired) >= 3 * length_ms // 33 - (12 if length_ms < 1000 else 3)


def test_one_wild_stamp_costs_one_frame():
    rows = stream("color", "a")
    rows[50] = (*rows[50][:3], 2**62)
    assert len(only(Moment, play(Synchroniser("a"), rows))) == 100


def test_a_glove_on_another_clock_is_refused_and_named():
    sync = Synchroniser("a", ["palm"])
    out = play(sync, stream("color", "a") + glove(["palm"], clock_ms=-60_000))
    assert len(only(Moment, out)) == len(out) == 100
    assert (
        "over a second away" in HealthCheck(sync.imu["palm"], START)(START + 3300 * MS).problems[0]
    )


def test_a_slow_caller_gets_the_newest_moment_and_every_imu_sample():
    sync = Synchroniser("a", SITES)
    for _, kind, name, stamp in sorted(stream("color", "a") + glove()):
        getattr(sync, f"add_{kind}")(name, stamp, stamp, START + 3300 * MS)
    out = [(0, event) for event in sync.take(START + 3300 * MS)]
    assert [m.stamp_ns for _, m in only(Moment, out)] == [START + 99 * 33 * MS]
    assert len(only(Reading, out)) == 7 * 330
    assert len(only(GloveRound, out)) <= 4
    assert sync.color["a"].faults[Fault.SKIPPED] == 99


def test_views_are_left_out_only_while_the_machine_is_too_slow():
    views = [View(camera, None, None) for camera in "abcde"]
    budget = ViewBudget("abcde")

    def second(view_ms, seeing="abcde", present=views):
        """The cameras of each of a second's moments."""
        used = []
        for _ in range(30):
            used.append(chosen := "".join(view.camera for view in budget.choose(present)))
            budget.note(len(chosen), len(chosen) * view_ms / 1e3, bool({*chosen} & {*seeing}))
        budget.review(30)
        return used

    assert {*second(3), *second(7)} == {"abcde"}
    assert {*second(7), *second(7)} == {"abc"}
    assert set(second(7, present=views[1:])) == {"bcd"}
    assert second(7, seeing="e") == ["abc"] + ["ade"] * 29
    assert [len(second(ms)[0]) for ms in (99, 99, 3, 3, 3, 3, 3)] == [3, 2, 2, 3, 4, 5, 5]
