"""Reading a YAML file into a pydantic model, with errors that give the line and the choices."""

import reprlib
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args, get_origin

import yaml
from pydantic import AfterValidator, BaseModel, ValidationError, ValidationInfo

from vihand.errors import InputError
from vihand.rig.yaml_tree import parse_tree

MAX_BYTES = 1 << 20
MAX_REPORTED_MISTAKES = 5
_HINTS = {  # For what comes along when text is pasted
    b"\t": "Indent with spaces, not tabs.",
    b"\xc2\xa0": "Replace the no-break space on or above this line with a plain one.",
    b"```": "Remove the line with ```.",
}

Model = TypeVar("Model", bound=BaseModel)
Keys = tuple[str | int, ...]


def load_yaml_model(path: str | PathLike[str], model: type[Model]) -> Model:
    """Raises InputError. Give the model `extra="forbid"`, so that misspelt keys are reported."""
    file = YamlFile(path)
    return file.validate(model, file.data)


def beside_file(path: Path, info: ValidationInfo) -> Path:
    folder = info.context["folder"] if info.context else Path()
    return (folder / path.expanduser()).absolute()


RelativePath = Annotated[Path, AfterValidator(beside_file)]  # From the folder of the YAML file


class YamlFile:
    def __init__(self, path: str | PathLike[str], content: bytes | None = None) -> None:
        """`content` stands in for what is on the disk."""
        self.path = Path(path).expanduser()
        self.content = self._read() if content is None else content
        try:
            self._root = parse_tree(self.content)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            nearby = b"".join(self.content.splitlines()[max(0, line - 2) : line])
            hint = "".join(f" {hint}" for sign, hint in _HINTS.items() if sign in nearby)
            problem = " ".join(filter(None, [error.problem, error.context]))
            raise InputError(f"{self.path}, line {line}: {problem}.{hint}") from None
        except yaml.YAMLError:
            raise InputError(f"{self.path} is not UTF-8 text. Save it as UTF-8 YAML.") from None
        self.data = {} if self._root.value is None else self._root.value

    def validate(self, model: type[Model], data: Any, at: Keys = ()) -> Model:
        """Check `data`, which stands under the keys `at` in this file."""
        try:
            return model.model_validate(data, context={"folder": self.path.parent})
        except ValidationError as error:
            found = [self.locate(at + keys, text) for keys, text in mistakes(model, error)]
            raise InputError("\n".join(found)) from None

    def locate(self, keys: Keys, message: str) -> str:
        node = self._root
        for key in keys:
            node = node.children.get(key, node)
        return f"{self.path}, line {node.line}: {prefixed(keys, message)}"

    def _read(self) -> bytes:
        try:
            with self.path.open("rb") as file:
                content = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise InputError(
                f"Cannot read {self.path}: {error.strerror}. Check the path."
            ) from None
        if len(content) > MAX_BYTES:
            raise InputError(f"{self.path} is over {MAX_BYTES} bytes. Is it the right file?")
        return content


def mistakes(model: type[BaseModel], error: ValidationError) -> Iterator[tuple[Keys, str]]:
    for details in error.errors()[:MAX_REPORTED_MISTAKES]:
        yield tuple(key for key in details["loc"] if key != "[key]"), _explain(model, details)


def prefixed(keys: Keys, message: str) -> str:
    return f"{'.'.join(map(str, keys))}: {message}" if keys else message


def _explain(model: type[BaseModel], details: Mapping[str, Any]) -> str:
    given = reprlib.repr(details["input"])
    match details["type"]:
        case "extra_forbidden":
            choices = ", ".join(_keys_at(model, details["loc"][:-1]))
            return f"Unknown key. Choose from: {choices}." if choices else "Unknown key. Remove it."
        case "missing":
            return "This is missing. Add it."
        case "value_error":
            return str(details["ctx"]["error"])
        case "model_type" | "dict_type":
            return f"Expected `key: value` entries, not {given}."
        case "tuple_type" | "list_type":
            return f"Expected a list such as [a, b, c], not {given}."
        case "too_long" | "too_short":
            return f"{details['msg'].replace(' after validation', '').replace('Tuple', 'List')}."
    return f"{details['msg']}, not {given}."


def _keys_at(annotation: Any, keys: Keys) -> list[str]:
    """The keys of the model that is reached by following `keys` from `annotation`."""
    if inner := get_args(annotation):
        keys = keys[1:] if get_origin(annotation) in (dict, list, tuple) else keys
        return [name for member in inner for name in _keys_at(member, keys)]
    fields = getattr(annotation, "model_fields", {})
    if not keys:
        return list(fields)
    return _keys_at(fields[keys[0]].annotation, keys[1:]) if keys[0] in fields else []
