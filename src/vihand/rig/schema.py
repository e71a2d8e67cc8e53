"""What a rig file may say."""

from os import PathLike
from typing import Annotated, Any

import numpy as np
from pydantic import Field, ValidationInfo, field_validator

from vihand.geometry.transforms import position_and_quat, transform_from
from vihand.rig.intrinsics import Intrinsics, load_intrinsics
from vihand.rig.section import AnyCase, Document, Quaternion, RosName, Section, Side, Site, Vector
from vihand.rig.yaml_file import RelativePath, load_yaml_model
from vihand.samples import DEFAULT_CAMERA

MAX_CAMERAS = 16

PerDigit = Annotated[list[Vector], Field(min_length=5, max_length=5)]


class Placement(Section):
    """A camera's optical frame in the rig's world frame."""

    position_m: Vector
    quat_xyzw: Quaternion

    @classmethod
    def from_transform(cls, T_world_camera: np.ndarray) -> "Placement":
        position_m, quat_xyzw = position_and_quat(T_world_camera)
        return cls(position_m=position_m.tolist(), quat_xyzw=quat_xyzw.tolist())

    @property
    def T_world_camera(self) -> np.ndarray:
        return transform_from(np.array(self.position_m), np.array(self.quat_xyzw))


class Device(Section):
    """Each driver checks its own options; see `devices.registry`."""

    driver: Annotated[str, AnyCase]
    options: dict[str, Any] = Field(default={})


class _IntrinsicsFile(Section):
    file: RelativePath
    camera: str | None = None


class Camera(Device):
    intrinsics: Intrinsics | None = None
    pose: Placement | None = None

    @field_validator("intrinsics", mode="before")
    @classmethod
    def _read_named_file(cls, value: Any, info: ValidationInfo) -> Any:
        value = {"file": value} if isinstance(value, str) else value
        if isinstance(value, dict) and "file" in value:
            source = _IntrinsicsFile.model_validate(value, context=info.context)
            return load_intrinsics(source.file, source.camera)
        return value

    @field_validator("intrinsics")
    @classmethod
    def _has_opencv_distortion(cls, lens: Intrinsics | None) -> Intrinsics | None:
        if lens and (count := len(lens.distortion)) not in (0, 4, 5, 8, 12, 14):
            raise ValueError(f"distortion takes OpenCV's 4, 5, 8, 12 or 14 numbers, not {count}.")
        return lens


class Glove(Device):
    """The tracker applies the calibration, so topics and bags keep what the glove sent."""

    sites: dict[Site, Site] = Field(default={})  # From reported site to true site
    mounting_xyzw: dict[Site, Quaternion] = Field(default={})  # R_sensor_ideal, by true site
    clock_offset_s: float = Field(default=0.0, ge=-10, le=10)  # Added to the glove's stamps

    @field_validator("sites")
    @classmethod
    def _one_sensor_per_site(cls, sites: dict[Site, Site]) -> dict[Site, Site]:
        if len(set(sites.values())) < len(sites):
            raise ValueError("Two sensors are on the same site. Give each its own.")
        return sites

    def true_site(self, reported: str) -> str | None:
        """None if another sensor has taken that site, and this one was given no other."""
        moved: dict[Any, str] = dict(self.sites)
        return moved.get(reported, None if reported in moved.values() else reported)


class WearerSize(Section):
    knuckles_m: PerDigit
    bone_lengths_m: PerDigit


class Rig(Document):
    world_frame: str | None = Field(default=None, pattern=r"^[A-Za-z][\w/-]*$")
    cameras: dict[RosName, Camera] = Field(default={}, max_length=MAX_CAMERAS)
    gloves: dict[Side, Glove] = Field(default={})
    wearer: WearerSize | None = None
    calibrated: dict[str, str] = Field(default={})  # When each step ran, and how well

    @property
    def world_frame_id(self) -> str:
        """The frame of a hand that a camera has seen, whether or not the file names it."""
        if self.world_frame:
            return self.world_frame
        if any(camera.pose for camera in self.cameras.values()):
            return "world"
        return optical_frame(next(iter(self.cameras), DEFAULT_CAMERA))


def optical_frame(camera: str) -> str:
    return f"{camera}_color_optical_frame"


def load_rig(path: str | PathLike[str]) -> Rig:
    return load_yaml_model(path, Rig)
