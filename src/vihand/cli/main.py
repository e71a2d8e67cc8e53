"""The `vihand` program: gathers the commands, and turns errors into messages."""

import gc
import logging
import os
import pkgutil
import sys
from importlib import import_module

import typer

from vihand.cli import commands
from vihand.errors import VihandError

MAX_PICTURE_PIXELS = 2**28  # A small file can claim to hold gigabytes of them.


def build_app() -> typer.Typer:
    """A module in `commands` defines `command`: a function, or a Typer for subcommands."""
    app = typer.Typer(
        help="Track a hand in 3D from cameras and an IMU glove.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for module in pkgutil.iter_modules(commands.__path__):
        command = import_module(f"{commands.__name__}.{module.name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=module.name)
        else:
            app.command(module.name)(command)
    app.callback()(lambda: None)
    return app


def main() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("vihand").setLevel(logging.INFO)
    os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", str(MAX_PICTURE_PIXELS))
    try:
        build_app()(prog_name="vihand")
    except (VihandError, OSError) as error:
        sys.exit(f"vihand: {error}")
    except MemoryError:
        sys.exit("vihand: Out of memory. Check that the input is the right file, or split it.")
    except RuntimeError as error:
        if "no locator available" not in str(error):  # numba has no error class for this.
            raise
        sys.exit(
            "vihand: Neither the installation nor your home folder is writable, so compiled code "
            "cannot be kept. Set NUMBA_CACHE_DIR to a folder that is."
        )
    finally:
        # Collecting numba's objects takes half a second at exit. ROS nodes do need collecting.
        if "rclpy" not in sys.modules:
            gc.freeze()
