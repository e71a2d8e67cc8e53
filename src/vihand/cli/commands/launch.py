"""`vihand launch`: the graphs of launch/, with or without a ROS install."""

from typing import Annotated

import typer

from vihand.errors import InputError, check_choice


def command(
    graph: Annotated[str, typer.Argument(help="capture, replay or teleop")],
    arguments: Annotated[list[str] | None, typer.Argument(metavar="[NAME:=VALUE]...")] = None,
    show_args: Annotated[bool, typer.Option("--show-args", "-s", help="List the names.")] = False,
) -> None:
    """Start a ROS graph, as in: vihand launch capture rig:=demo"""
    from vihand.process import prepare_process
    from vihand.ros.install import require_ros

    prepare_process()
    from vihand.ros.graphs import GRAPHS
    from vihand.ros.supervisor import run_graph

    name = graph.removesuffix(".launch.py")
    check_choice("graph", name, GRAPHS)
    if show_args:
        typer.echo(GRAPHS[name].summary)
        for argument in GRAPHS[name].arguments:
            typer.echo(f"  {f'{argument.name}:={argument.default}':17}{argument.help}")
        return
    given = {}
    for text in arguments or ():
        key, separator, given[key] = text.partition(":=")
        if not separator:
            raise InputError(f"{text!r} is no launch argument. Write NAME:=VALUE, as in rig:=demo.")
    nodes = GRAPHS[name].nodes(given)
    require_ros()
    raise typer.Exit(run_graph(nodes))
