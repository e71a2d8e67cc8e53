"""What a robot's profile may say: all that vihand cannot read from the URDF."""

import re
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from vihand.errors import InputError
from vihand.resources import resource_path
from vihand.rig.section import AnyCase, Document, Section
from vihand.rig.yaml_file import RelativePath, load_yaml_model

DEFAULT_ROBOT = "simple"


def for_side(text: str, side: str) -> str:
    return text.replace("{side}", side).replace("{s}", side[0])


def checked_topic(topic: str) -> str:
    if not re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", for_side(topic, "left"), re.ASCII):
        raise InputError(f"{topic!r} is no ROS topic. Write one such as /hand/commands.")
    return topic


def _a_thumb_and_a_finger(tips: dict[str, str]) -> dict[str, str]:
    if "thumb" not in tips or len(tips) < 2:
        raise ValueError("Name the thumb's tip link, and at least one finger's.")
    if len(set(tips.values())) < len(tips):
        raise ValueError("Two digits have the same link. Give each its own.")
    return tips


Digit = Annotated[Literal["thumb", "index", "middle", "ring", "little"], AnyCase]
Fingertips = Annotated[dict[Digit, str], AfterValidator(_a_thumb_and_a_finger)]
Topic = Annotated[str, AfterValidator(checked_topic)]


class Coupling(Section):
    """As a URDF's <mimic>."""

    joint: str
    multiplier: float = 1.0
    offset: float = 0.0


class Channel(Section):
    """One number in a message: scale × the sum of these joints + offset."""

    joint: Annotated[
        list[str], BeforeValidator(lambda x: x if isinstance(x, list) else [x]), Field(min_length=1)
    ]
    name: str | None = None  # The driver's, where that is not the URDF's
    scale: float = 1.0
    offset: float = 0.0

    @model_validator(mode="before")
    @classmethod
    def _from_bare_name(cls, data: Any) -> Any:
        return {"joint": data} if isinstance(data, str | int) else data


class Port(Section):
    """A topic of the robot's driver, and how its messages hold the joints."""

    topic: Topic
    prefix: str = ""  # Of every name
    channels: list[Channel] = Field(default=[], max_length=256)


class Output(Port):
    type: Annotated[Literal["jointstate", "jointtrajectory", "float64multiarray"], AnyCase]

    @model_validator(mode="after")
    def _has_an_order(self) -> "Output":
        if self.type == "float64multiarray" and not self.channels:
            raise ValueError("This type has no names, so list the channels in the driver's order.")
        return self


class State(Port):
    """A JointState topic. With no channels of its own, it has the first output's."""

    topic: Topic = "/joint_states"
    required: bool = True  # If not, engaging starts from the last command when nothing comes.


class WristLimits(Section):
    scale: float = Field(default=1.0, gt=0, le=10)
    reach_m: float = Field(default=0.5, gt=0)  # From where it was engaged
    max_speed_m_s: float = Field(default=0.5, gt=0)
    max_turn_rad_s: float = Field(default=2.0, gt=0)
    max_lead_m: float = Field(default=0.1, gt=0)  # From the arm's measured pose
    max_lead_rad: float = Field(default=0.5, gt=0)


class Timing(Section):
    stale_s: float = Field(default=0.15, gt=0, le=1)  # An older pose moves nothing.
    brief_loss_s: float = Field(default=0.5, gt=0, le=5)  # A longer one disengages.
    ramp_s: float = Field(default=1.0, gt=0)  # From engaging to full speed


class Profile(Document):
    urdf: RelativePath | None = None
    fingertips: Fingertips
    left_fingertips: Fingertips | None = None  # In their place, when the URDF is of a left hand
    open_pose: dict[str, float] = Field(default={})  # Joints that are not 0 in a flat hand
    coupled: dict[str, Coupling] = Field(default={})
    limits: dict[str, tuple[float, float]] = Field(default={})  # These only narrow the URDF's.
    max_speed_rad_s: float = Field(default=6.0, gt=0)
    max_speed_m_s: float = Field(default=0.2, gt=0)
    outputs: list[Output] = Field(
        default=[Output(type="jointstate", topic="/robot/{side}/command")], max_length=16
    )
    state: State = State()
    wrist: WristLimits = WristLimits()
    timing: Timing = Timing()


def load_profile(robot: str | PathLike[str]) -> Profile:
    """`robot` is a shipped profile's name, or a path."""
    shipped = {path.stem: path for path in sorted(resource_path("config/robots").glob("*.yaml"))}
    path = shipped.get(str(robot).lower(), Path(robot).expanduser())
    if not path.is_file():
        raise InputError(
            f"Unknown robot {str(robot)!r}. Choose one of {', '.join(shipped)}, or give the path "
            "of a profile."
        )
    return load_yaml_model(path, Profile)
