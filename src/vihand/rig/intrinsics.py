"""A camera's lens, as written in a rig file or read from a ROS or Kalibr calibration."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from vihand.errors import InputError, check_choice
from vihand.rig.section import Section
from vihand.rig.yaml_file import YamlFile

FISHEYE_HALF_ANGLE_DEG = 70.0  # A pinhole model cannot reach 90°.


class Intrinsics(Section):
    width_px: int = Field(ge=0)
    height_px: int = Field(ge=0)
    fx: float = Field(ge=10)
    fy: float = Field(ge=10)
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()

    @classmethod
    def from_K(
        cls, width_px: int, height_px: int, K: np.ndarray, distortion: np.ndarray | None = None
    ) -> "Intrinsics":
        (fx, _, cx), (_, fy, cy), _ = K.tolist()
        lens = () if distortion is None else tuple(np.ravel(distortion).tolist())
        return cls(
            width_px=width_px, height_px=height_px, fx=fx, fy=fy, cx=cx, cy=cy, distortion=lens
        )

    @property
    def K(self) -> np.ndarray:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])


def load_intrinsics(path: Path, camera: str | None = None) -> Intrinsics:
    """From a ROS camera_info file or OpenCV's like it, or from `camera` of a Kalibr chain."""
    file = YamlFile(path)
    keys = list(file.data) if isinstance(file.data, dict) else []
    if "camera_matrix" in keys:
        info = file.validate(_CameraInfo, file.data)
        fx, _, cx, _, fy, cy = info.camera_matrix.data[:6]
        size, lens = (info.image_width, info.image_height), info.distortion_coefficients.data
        is_fisheye = info.distortion_model == "equidistant"
    elif chain := [key for key in keys if str(key).rstrip("0123456789") == "cam"]:
        if camera is None and len(chain) > 1:
            raise InputError(
                f"{path} has {', '.join(chain)}. Say which: {{file: {path.name}, camera: cam0}}."
            )
        camera = camera or chain[0]
        check_choice(f"camera of {path}", camera, chain)
        kalibr = file.validate(_KalibrCamera, file.data[camera], (camera,))
        (fx, fy, cx, cy), size, lens = (
            kalibr.intrinsics,
            kalibr.resolution,
            kalibr.distortion_coeffs,
        )
        is_fisheye = kalibr.distortion_model == "equidistant"
    else:
        raise InputError(f"{path} has neither ROS's camera_matrix nor Kalibr's cam0.")
    values = {"width_px": size[0], "height_px": size[1], "fx": fx, "fy": fy, "cx": cx, "cy": cy}
    distortion = rational_from_fisheye(lens) if is_fisheye else lens
    return file.validate(Intrinsics, values | {"distortion": distortion})


def rational_from_fisheye(coefficients: Any) -> list[float]:
    """OpenCV's eight-term model, fitted to an equidistant lens within FISHEYE_HALF_ANGLE_DEG."""
    if len(coefficients) != 4:
        raise InputError(f"An equidistant lens has 4 coefficients, not {len(coefficients)}.")
    angle = np.radians(np.linspace(0.5, FISHEYE_HALF_ANGLE_DEG, 140))[:, None]
    radius = np.tan(angle)
    shrink = angle * (1 + angle ** [2, 4, 6, 8] @ np.reshape(coefficients, (4, 1))) / radius
    # shrink = (1 + a·powers) / (1 + b·powers), which is linear in a and b once multiplied out.
    powers, weight = radius ** [2, 4, 6], np.cos(angle) ** 4
    system = np.hstack([powers, -shrink * powers]) * weight
    k = np.linalg.lstsq(system, (shrink - 1) * weight, rcond=None)[0].ravel().tolist()
    return [k[0], k[1], 0.0, 0.0, *k[2:]]


class _Foreign(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class _Numbers(_Foreign):
    data: list[float]


class _Matrix(_Foreign):
    data: list[float] = Field(min_length=9, max_length=9)


class _CameraInfo(_Foreign):
    image_width: int
    image_height: int
    camera_matrix: _Matrix
    distortion_model: Literal["plumb_bob", "rational_polynomial", "equidistant"] = "plumb_bob"
    distortion_coefficients: _Numbers


class _KalibrCamera(_Foreign):
    camera_model: Literal["pinhole"]
    intrinsics: tuple[float, float, float, float]
    resolution: tuple[int, int]
    distortion_model: Literal["radtan", "equidistant", "none"]
    distortion_coeffs: list[float] = []
