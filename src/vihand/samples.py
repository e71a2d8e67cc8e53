"""What cameras and gloves deliver. A sample that exists has been checked."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from vihand.errors import InputError, check_choice

SIDES = ("right", "left")
SITES = ("wrist", "palm", "thumb", "index", "middle", "ring", "little")
DEFAULT_CAMERA = "camera"
GRAVITY_M_S2 = 9.80665
IMAGE_SIDE_LIMITS_PX = (16, 16384)
_WHOLE = (int, Integral)  # The first is far quicker to check.


@dataclass(slots=True)
class ImuSample:
    """One reading, as in REP-145.

    `quat_xyzw` turns sensor axes into a z-up world. `accel` (m/s², gravity included) and `gyro`
    (rad/s) are in sensor axes.
    """

    site: str
    stamp_ns: int
    quat_xyzw: np.ndarray
    accel: np.ndarray
    gyro: np.ndarray | None = None

    def __post_init__(self) -> None:
        check_choice("site", self.site, SITES)
        self.stamp_ns = checked_stamp(self.stamp_ns)
        self.quat_xyzw = checked_array("quat_xyzw", self.quat_xyzw, (4,))
        norm = math.hypot(*self.quat_xyzw.tolist())
        if norm < 1e-6:
            raise InputError(
                f"The {self.site} sensor's quat_xyzw is zero, which is no orientation. "
                "Switch on its orientation output, or leave the sample out."
            )
        self.quat_xyzw /= norm
        self.accel = checked_array("accel", self.accel, (3,))
        if self.gyro is not None:
            self.gyro = checked_array("gyro", self.gyro, (3,))


@dataclass(slots=True)
class Frame:
    """One colour image, (H, W, 3) uint8 in RGB order, and its 3×3 intrinsic matrix.

    `depth` is (H, W) and aligned to the colour: floats in metres or uint16 in millimetres, as in
    REP-118, with 0 or NaN where unknown. `distortion` has OpenCV's coefficients.
    """

    stamp_ns: int
    rgb: np.ndarray
    K: np.ndarray
    depth: np.ndarray | None = None
    camera: str = DEFAULT_CAMERA
    distortion: np.ndarray | None = None

    def __post_init__(self) -> None:
        self.stamp_ns = checked_stamp(self.stamp_ns)
        _check_rgb(self.rgb)
        self.K = checked_intrinsics(self.K)
        if self.depth is not None:
            _check_depth(self.depth, self.rgb.shape[:2])
        if self.distortion is not None:
            self.distortion = _checked_distortion(self.distortion)

    @property
    def metres_per_depth_unit(self) -> float:
        return 1e-3 if self.depth is not None and self.depth.dtype == np.uint16 else 1.0


def checked_stamp(stamp_ns: Any) -> int:
    if not isinstance(stamp_ns, _WHOLE) or abs(int(stamp_ns)) >= 2**63:
        raise InputError(
            f"stamp_ns must be a whole number of nanoseconds that fits 64 bits, not {stamp_ns!r}. "
            "From seconds, use round(seconds * 1e9)."
        )
    return int(stamp_ns)


def checked_array(name: str, value: Any, shape: tuple[int, ...]) -> np.ndarray:
    """A finite float64 copy of `value`, which must have this shape."""
    try:
        array = np.array(value, dtype=float, order="C")
    except (TypeError, ValueError):
        raise InputError(f"{name} must be numbers of shape {shape}, not {value!r}.") from None
    if array.shape != shape:
        raise InputError(f"{name} must have shape {shape}, not {array.shape}.")
    if not math.isfinite(sum(array.ravel().tolist())):  # Far quicker than numpy on a few numbers.
        raise InputError(f"{name} holds NaN or infinity: {array.tolist()}. Check its source.")
    return array


def checked_intrinsics(value: Any) -> np.ndarray:
    K = checked_array("K", value, (3, 3))
    if min(K[0, 0], K[1, 1]) < 10 or K[1, 0] != 0 or K[2].tolist() != [0, 0, 1]:
        raise InputError(
            f"K = {K.tolist()} is no camera's intrinsic matrix. It must be "
            "[[fx, 0, cx], [0, fy, cy], [0, 0, 1]], in pixels, with fx and fy of 10 or more."
        )
    return K


def _checked_distortion(value: Any) -> np.ndarray | None:
    if np.size(value) not in (0, 4, 5, 8, 12, 14):
        raise InputError(
            f"distortion has {np.size(value)} numbers. Give OpenCV's 4, 5, 8, 12 or 14."
        )
    coefficients = checked_array("distortion", np.ravel(value), (np.size(value),))
    return coefficients if coefficients.any() else None


def _check_rgb(rgb: Any) -> None:
    if not isinstance(rgb, np.ndarray) or rgb.dtype != np.uint8 or rgb.shape[2:] != (3,):
        raise InputError(f"rgb must be a uint8 array of shape (H, W, 3), not {_describe(rgb)}.")
    smallest, largest = IMAGE_SIDE_LIMITS_PX
    if not all(smallest <= side <= largest for side in rgb.shape[:2]):
        raise InputError(
            f"rgb has shape {rgb.shape}. Each side must have {smallest} to {largest} pixels."
        )


def _check_depth(depth: Any, shape: tuple[int, ...]) -> None:
    usable = isinstance(depth, np.ndarray) and depth.dtype in (np.uint16, np.float32, np.float64)
    if not usable or depth.shape != shape:
        raise InputError(
            f"depth must be aligned to the colour image, with shape {shape}, as floats in metres "
            f"or uint16 in millimetres, not {_describe(depth)}."
        )


def _describe(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"{value.dtype} of shape {value.shape}"
    return type(value).__name__
