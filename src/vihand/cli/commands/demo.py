"""`vihand demo`: the shipped bag through the real graph, with no hardware."""

import time
from itertools import pairwise
from typing import Annotated

import typer


def command(
    seconds: Annotated[float, typer.Option(min=1, max=3600, help="How long to track.")] = 20,
) -> None:
    """Track a simulated camera and glove, and report rate, latency and error."""
    from vihand.process import prepare_process
    from vihand.ros.install import has_ros

    if not has_ros():
        return _without_ros()
    prepare_process()
    from vihand.ros.demo import demo_nodes
    from vihand.ros.supervisor import run_graph

    typer.echo("Starting a simulated camera and glove. The first start compiles for a minute.")
    raise typer.Exit(run_graph(demo_nodes(float(seconds))))


def _without_ros() -> None:
    from vihand.resources import DEMO_BAG, resource_path
    from vihand.ros.demo import error_summary
    from vihand.tracking.offline import track

    typer.echo(
        'ROS 2 is not installed. On x86-64 Linux, `pip install ".[ros]"` adds it. '
        "Tracking the same bag without it. The first start compiles for a minute."
    )
    times_s: list[float] = []
    poses = track(resource_path(DEMO_BAG), progress=lambda *_: times_s.append(time.monotonic()))
    steps_s = sorted(later - earlier for earlier, later in pairwise(times_s))
    step_s, tracked = steps_s[len(steps_s) // 2], poses.tracked
    typer.echo(
        f"Rate     {1 / step_s:.0f} frames a second, with a hand in {tracked.mean():.0%} of them\n"
        f"Latency  {step_s * 1e3:.1f} ms for each frame\n"
        f"Error    {error_summary(poses.stamp_ns[tracked], poses.joints[tracked])}"
    )
