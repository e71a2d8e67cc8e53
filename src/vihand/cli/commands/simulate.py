from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from vihand.cli.progress import progress_bar


def command(
    out: Annotated[Path, Option(help="The new bag's folder.")],
    seconds: float = 6.0,
    cameras: Annotated[int, Option(help="From 1 to 5.")] = 1,
    seed: Annotated[int, Option(help="Picks the person, the glove, the room and the motion.")] = 0,
    side: Annotated[str, Option(help="right or left.")] = "right",
    gloved: Annotated[bool, Option("--glove/--bare", help="How the hand looks.")] = True,
    gesture: Annotated[str, Option(help="One of 15, such as finger_counting.")] = "random_gestures",
    width: Annotated[int, Option(help="In pixels.")] = 640,
    height: Annotated[int, Option(help="In pixels.")] = 480,
    depth: bool = True,
    jpeg: Annotated[
        int | None, Option(min=1, max=100, help="Store colour at this quality.")
    ] = None,
    hidden: Annotated[float, Option(help="The share of the hand behind a board.")] = 0.0,
    drift: Annotated[float, Option(help="Of each IMU's heading, in degrees a minute.")] = 1.0,
    mounting: Annotated[float, Option(help="Each IMU's mounting error, in degrees.")] = 3.0,
    clock_offset: Annotated[float, Option(help="Of the glove's stamps, in ms.")] = 0.0,
) -> None:
    """Write a simulated take as a bag, with its truth in OUT/truth.npz."""
    from vihand.sim.imu import ImuFaults
    from vihand.sim.simulation import Scenario, Simulation

    faults = ImuFaults(drift, mounting, clock_offset)
    scenario = Scenario(
        seconds, seed, cameras, side.lower(), gloved, gesture, width, height, depth, hidden, faults
    )
    with progress_bar("Simulating") as progress:
        simulation = Simulation(scenario)
        simulation.write_bag(out, jpeg, progress)
    typer.echo(
        f"Wrote {out}: {len(simulation.frame_stamps_ns)} simulated frames per camera, seven IMUs, "
        f"and the truth in {out / 'truth.npz'}."
    )
