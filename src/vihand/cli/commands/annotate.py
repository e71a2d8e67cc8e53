from pathlib import Path
from typing import Annotated

import typer
from typer import Option


def command(
    bag: Annotated[Path, typer.Argument(metavar="BAG", help="A take.")],
    out: Annotated[Path, Option(help="The session's folder. An unfinished one is resumed.")],
    side: Annotated[
        str | None, Option(help="left or right. Default: the bag's only glove, or else right.")
    ] = None,
    rig: Annotated[Path | None, Option(help="A rig file, for its calibration.")] = None,
    imus: Annotated[bool, Option(help="Whether the glove helps to make the labels.")] = True,
    shape_from: Annotated[
        Path | None,
        Option(help="A session whose hand is reused. Default: the subject's bones beside --out."),
    ] = None,
    self_train: Annotated[
        bool, Option(help="Then teach the depth network this take, and fit again. Needs torch.")
    ] = False,
    model: Annotated[Path | None, Option(help="A model bundle.")] = None,
    depth_model: Annotated[
        Path | None, Option(help="Another session's depth_model folder.")
    ] = None,
    mano: Annotated[Path | None, Option(help="A folder with your MANO files.")] = None,
    workers: Annotated[int | None, Option(min=1, help="Default: one for each core.")] = None,
    scheduler: Annotated[str | None, Option(help="A Dask scheduler's address.")] = None,
) -> None:
    """Label the hand in every frame of a take, from all cameras and the glove."""
    import time

    from vihand.process import keep_libraries_on_one_thread

    start_s = time.monotonic()
    keep_libraries_on_one_thread()

    from vihand.annotation.annotator import Settings, annotate
    from vihand.annotation.progress import shown
    from vihand.rig.schema import load_rig

    settings = Settings(imus, shape_from, self_train, model, depth_model, mano, workers, scheduler)
    with shown() as progress:
        report = annotate(bag, out, side, load_rig(rig) if rig else None, settings, progress)
    print(f"{report.summary} Wrote {out} in {time.monotonic() - start_s:.1f} s.")
    for problem in report.problems:
        print(problem)
