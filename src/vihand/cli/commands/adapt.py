from pathlib import Path
from typing import Annotated

import typer

from vihand.errors import require_extra


def command(
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="INPUT...", help="Videos, picture folders, bags or sessions."),
    ],
    out: Annotated[Path, typer.Option(help="The new bundle's folder.")],
    minutes: Annotated[float, typer.Option(help="The most that it may take.")] = 10,
    side: Annotated[
        str | None, typer.Option(help="left or right. By default it is told from the footage.")
    ] = None,
    model: Annotated[
        Path | None, typer.Option(help="The bundle to start from; by default the shipped one.")
    ] = None,
    rig: Annotated[Path | None, typer.Option(help="A rig file, for its calibration.")] = None,
) -> None:
    """Fine-tune the model on unlabelled footage of your glove and room."""
    from vihand.adaptation.clock import Clock

    clock = Clock(minutes)  # Before the slow imports, which count
    require_extra("train", "torch", "onnx", "safetensors", "skimage", "filelock")
    from vihand.adaptation.run import adapt
    from vihand.rig.schema import load_rig
    from vihand.vifnet.bundle import Bundle

    print(adapt(inputs, out, clock, Bundle(model), side, load_rig(rig) if rig else None))
    print(f"\nWrote {out}, with pictures in its report.md. Use it with --model, or model:=.")
