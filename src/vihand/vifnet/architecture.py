"""The choices that fix a network's shape. A bundle stores them beside the weights."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

VERDICTS = ("hand", "gloved", "left")  # VIFNet's three logits about a crop
Channels = Annotated[int, Field(ge=1, le=672)]


class Architecture(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    backbone: Literal["landmark_lite", "resnet18", "small_resnet"] = "landmark_lite"
    # Of a pruned landmark_lite's blocks. Training sets it.
    hidden_channels: tuple[Channels, ...] | None = Field(default=None, min_length=14, max_length=14)
    crop_px: int = Field(default=160, ge=64, le=512, multiple_of=16)
    window: int = Field(default=4, ge=1, le=64)  # IMU samples per sensor, 1/30 s apart
    width: int = Field(default=64, ge=16, le=1024, multiple_of=4)  # Of a token
    encoder_layers: int = Field(default=2, ge=0, le=16)
    brighten: bool = False  # Whether a dark hand's crop is lightened first
    group_module: bool = True
    cross_attention: bool = True
