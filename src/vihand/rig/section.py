"""What every part of a rig file has in common."""

import math
import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, model_validator


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _leave_out_empty_keys(cls, data: Any) -> Any:
        """Commenting out all that is under a key leaves the key with no value."""
        if isinstance(data, dict):
            return {k: v for k, v in data.items() if v is not None or k not in cls.model_fields}
        return data


class Document(Section):
    """The whole of a file."""

    version: Annotated[Literal[1], BeforeValidator(int)] = 1

    @model_validator(mode="before")
    @classmethod
    def _check_version_first(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("version") not in (None, 1, "1"):
            raise ValueError(
                f"This file has version {data['version']!r}, and this vihand reads version 1. "
                "Correct the number, or upgrade vihand."
            )
        return data


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def _of_unit_length(quat_xyzw: tuple[float, ...]) -> tuple[float, ...]:
    if abs((length := math.hypot(*quat_xyzw)) - 1) > 0.02:
        raise ValueError(
            f"A quaternion has length 1, and this has {length:.3g}. No turn is [0, 0, 0, 1]."
        )
    return quat_xyzw


def _usable_in_ros(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9]){0,63}", name):
        raise ValueError(
            f"{name!r} cannot be part of a ROS topic. Start with a letter, and use letters, digits "
            "and single underscores, as in front_left."
        )
    return name


AnyCase = BeforeValidator(_lower)
Vector = tuple[float, float, float]
Quaternion = Annotated[tuple[float, float, float, float], AfterValidator(_of_unit_length)]
RosName = Annotated[str, AfterValidator(_usable_in_ros)]
Side = Literal["left", "right"]
Site = Literal["wrist", "palm", "thumb", "index", "middle", "ring", "little"]
