"""The choices that fix a network's shape. A bundle stores them beside the weights."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

VERDICTS = ("hand", "gloved", "left")  # VIFNet's three logits about a crop


class Architecture(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    backbone: Literal["landmark_lite", "resnet18", "small_resnet"] = "landmark_lite"
    crop_px: int = Field(default=160, ge=64, le=512, multiple_of=16)
    window: int = Field(default=4, ge=1, le=64)  # IMU samples per sensor, 1/30 s apart
    width: int = Field(default=64, ge=16, le=1024, multiple_of=4)  # Of a token
    encoder_layers: int = Field(default=2, ge=0, le=16)
    group_module: bool = True
    cross_attention: bool = True
