import time
from pathlib import Path
from typing import Annotated

import typer

from vihand.cli.progress import progress_bar


def command(
    source: Annotated[
        Path, typer.Argument(metavar="INPUT", help="A video, a picture folder, a bag or a session.")
    ],
    out: Annotated[Path, typer.Option(help="The .npz file to write.")] = Path("poses.npz"),
    side: Annotated[
        str | None, typer.Option(help="left or right. Default: a bag's only glove, or else right.")
    ] = None,
    model: Annotated[Path | None, typer.Option(help="A model bundle.")] = None,
    rig: Annotated[Path | None, typer.Option(help="A rig file, for its calibration.")] = None,
    mano: Annotated[Path | None, typer.Option(help="A folder with your MANO files.")] = None,
) -> None:
    """Track the hand through a recording, and save a pose for each frame."""
    from vihand.process import finish_starting, prepare_process

    prepare_process()
    from vihand.results import POSES

    POSES.check_output(out)
    start_s = time.monotonic()
    with progress_bar("Tracking") as progress:
        from vihand.tracking.offline import track

        finish_starting()
        poses = track(source, side and side.lower(), rig, model, mano, progress)
    poses.save(out)
    found, count = poses.tracked.sum(), len(poses.tracked)
    print(
        f"Tracked the {poses.side} hand in {found} of {count} frames, in "
        f"{time.monotonic() - start_s:.1f} s. Wrote {out}, in metres in {poses.frame_id}."
        + (" The intrinsics were assumed." if poses.intrinsics_assumed else "")
    )
    if not found:
        print("No hand was found. Check --side, and that the hand is in view.")
