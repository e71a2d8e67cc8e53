"""Errors that a user can act on. Each message names the cause and the next step."""

from collections.abc import Collection
from importlib.util import find_spec


class VihandError(Exception):
    """The command line prints these without a traceback."""


class InputError(VihandError, ValueError):
    """An argument, a sample or a file that cannot be used as it is."""


class DeviceError(VihandError):
    """A camera or glove that cannot be opened, or has gone."""


def check_choice(what: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"Unknown {what} {value!r}. Choose one of: {', '.join(choices)}.")


def require_extra(extra: str, *modules: str) -> None:
    """Stop with the install command unless every top-level module is present."""
    for module in modules:
        if find_spec(module) is None:
            raise VihandError(
                f"This needs {module}, which is not installed. "
                f'In the vihand checkout, run: pip install ".[{extra}]"\n'
                f"With no checkout, install the same wheel or URL again with [{extra}] added."
            )
