"""The annotator's graph, which is one node."""

import os

from vihand.errors import InputError
from vihand.ros.graph import Argument, Arguments, NodeSpec, Role, node_command

ANNOTATOR_ARGUMENTS = (
    Argument("bag", "", "A take"),
    Argument("out", "", "The session's folder. An unfinished one is resumed"),
    Argument("side", "", "right or left. Unset: the bag's only glove, or else right"),
    Argument("rig", "", "A rig file, whose calibration overrides the bag's"),
    Argument("imus", "true", "Whether the glove helps to make the labels"),
    Argument("shape_from", "", "A session whose hand is reused. Unset: the subject's beside out"),
    Argument("model", "", "A model bundle, in place of the shipped one"),
    Argument("mano", "", "A folder with your own MANO files, in place of the open hand"),
    Argument("scheduler", "", "A Dask scheduler's address. Unset: this machine's cores"),
)


def annotator_nodes(arguments: Arguments) -> list[NodeSpec]:
    if not arguments["bag"] or not arguments["out"]:
        raise InputError("Name the take and the session, as in bag:=takes/a out:=sessions/a.")
    parameters: dict[str, str | bool] = {
        **{name: arguments.path(name) for name in ("bag", "rig", "shape_from", "model", "mano")},
        "out": os.path.abspath(os.path.expanduser(arguments["out"])),
        "side": arguments["side"].lower(),
        "imus": arguments.flag("imus"),
        "scheduler": arguments["scheduler"],
    }
    return [NodeSpec("annotator", node_command("annotator"), parameters, role=Role.LEADING)]
