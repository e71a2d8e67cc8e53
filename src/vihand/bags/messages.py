"""Topic and frame names, and sensor messages as arrays and samples.

The conversions go by attribute, so they take rclpy's messages and rosbags' alike. Arrays share the
message's memory where the encoding allows, and may be read-only.
"""

from typing import Any, NamedTuple

import cv2
import numpy as np

from vihand.errors import InputError, check_choice
from vihand.geometry.camera import assumed_intrinsics
from vihand.rig.intrinsics import Intrinsics, rational_from_fisheye
from vihand.rig.schema import optical_frame as optical_frame
from vihand.samples import Frame, ImuSample, checked_array, checked_intrinsics

TF_TOPIC = "/tf"
TF_STATIC_TOPIC = "/tf_static"
DIAGNOSTICS_TOPIC = "/diagnostics"
COMPRESSED_SUFFIX = "/compressed"  # image_transport's

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
IMU = "sensor_msgs/msg/Imu"
TF_MESSAGE = "tf2_msgs/msg/TFMessage"

# Encoding: bytes per channel, channels, and the conversion to RGB.
_COLOR_ENCODINGS: dict[str, tuple[int, int, int | None]] = {
    "rgb8": (1, 3, None),
    "bgr8": (1, 3, cv2.COLOR_BGR2RGB),
    "rgba8": (1, 4, cv2.COLOR_RGBA2RGB),
    "bgra8": (1, 4, cv2.COLOR_BGRA2RGB),
    "mono8": (1, 1, cv2.COLOR_GRAY2RGB),
    "rgb16": (2, 3, None),
    "bgr16": (2, 3, cv2.COLOR_BGR2RGB),
    "rgba16": (2, 4, cv2.COLOR_RGBA2RGB),
    "bgra16": (2, 4, cv2.COLOR_BGRA2RGB),
    "mono16": (2, 1, cv2.COLOR_GRAY2RGB),
    "8UC1": (1, 1, cv2.COLOR_GRAY2RGB),
    "8UC3": (1, 3, cv2.COLOR_BGR2RGB),  # What cv_bridge calls an OpenCV image passed through.
    "yuv422": (1, 2, cv2.COLOR_YUV2RGB_UYVY),
    "uyvy": (1, 2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": (1, 2, cv2.COLOR_YUV2RGB_YUY2),
    "yuyv": (1, 2, cv2.COLOR_YUV2RGB_YUY2),
    "bayer_rggb8": (1, 1, cv2.COLOR_BayerRGGB2RGB),
    "bayer_bggr8": (1, 1, cv2.COLOR_BayerBGGR2RGB),
    "bayer_gbrg8": (1, 1, cv2.COLOR_BayerGBRG2RGB),
    "bayer_grbg8": (1, 1, cv2.COLOR_BayerGRBG2RGB),
}
_DEPTH_ENCODINGS = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4", "64FC1": "f8"}
_DISTORTION_MODELS = ("plumb_bob", "rational_polynomial", "equidistant")
_DEPTH_HEADER_BYTES = 12  # compressed_depth_image_transport: a format, then two floats


class Shot(NamedTuple):
    """A frame of the first camera, and the other cameras' nearest. Unusable ones are left out."""

    stamp_ns: int
    frames: list[Frame]


def color_topic(camera: str) -> str:
    return f"/{camera}/color/image_raw"


def camera_info_topic(camera: str) -> str:
    return f"/{camera}/color/camera_info"


def depth_topic(camera: str) -> str:
    return f"/{camera}/aligned_depth_to_color/image_raw"


def imu_topic(side: str, site: str) -> str:
    return f"/glove/{side}/{site}/imu"


def hand_topic(side: str, name: str) -> str:
    """`name` is joint_states, wrist, keypoints, mesh or state."""
    return f"/vihand/{side}/{name}"


def imu_frame(side: str, site: str) -> str:
    return f"{side}_{site}_imu"


def joint_frame(side: str, joint: str) -> str:
    return f"{side}_{joint}"


def stamp_ns(message: Any) -> int:
    return message.header.stamp.sec * 1_000_000_000 + message.header.stamp.nanosec


def rgb_from(image: Any) -> np.ndarray:
    """An Image or a CompressedImage as (H, W, 3) uint8."""
    if hasattr(image, "format"):
        return to_8_bit(_decoded(image.data, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH, as_rgb=True))
    check_choice("colour encoding", image.encoding, _COLOR_ENCODINGS)
    channel_bytes, channels, conversion = _COLOR_ENCODINGS[image.encoding]
    pixels = _pixels(image, f"u{channel_bytes}", channels)
    if channels == 2 and image.width % 2:
        raise InputError(f"A {image.encoding} image cannot be {image.width} pixels wide.")
    return to_8_bit(pixels if conversion is None else cv2.cvtColor(pixels, conversion))


def depth_from(image: Any) -> np.ndarray:
    """An Image or a `compressedDepth` image as (H, W): uint16 millimetres or float metres."""
    if not hasattr(image, "format"):
        check_choice("depth encoding", image.encoding, _DEPTH_ENCODINGS)
        return _pixels(image, _DEPTH_ENCODINGS[image.encoding], 1)[..., 0]
    data = np.frombuffer(image.data, np.uint8)
    header_bytes = _DEPTH_HEADER_BYTES if "compressedDepth" in image.format else 0
    depth = _decoded(data[header_bytes:], cv2.IMREAD_ANYDEPTH)
    if header_bytes and image.format.startswith("32FC1"):  # Stored as quantised inverse depth.
        scale, offset = np.frombuffer(data[4:header_bytes], "<f4")
        return np.where(depth > 0, scale / (np.maximum(depth, 1) - offset), 0).astype(np.float32)
    return depth


def to_8_bit(pixels: np.ndarray) -> np.ndarray:
    """Sensors put 10, 12 or 14 bits in a 16-bit image, so the shift follows its brightest pixel."""
    if pixels.dtype == np.uint8:
        return pixels
    bits = max(8, int(pixels.max()).bit_length())
    return (pixels >> (bits + bits % 2 - 8)).astype(np.uint8)


def intrinsics_from(info: Any) -> Intrinsics | None:
    """None for a camera that says it is uncalibrated."""
    if info.k[0] == 0:
        return None
    K = checked_intrinsics(np.reshape(info.k, (3, 3)))
    distortion = checked_array("The distortion", info.d, (len(info.d),))
    if info.distortion_model == "equidistant":
        distortion = np.array(rational_from_fisheye(distortion[:4]))
    elif distortion.any():
        check_choice("distortion model", info.distortion_model, _DISTORTION_MODELS)
    size_px = info.width, info.height
    if info.roi.width and info.roi.height:  # K is for the whole sensor, and images for this window.
        K[:2, 2] -= info.roi.x_offset, info.roi.y_offset
        size_px = info.roi.width, info.roi.height
    return Intrinsics.from_K(*size_px, K, distortion)


def matrix_for(intrinsics: Intrinsics, width_px: int, height_px: int) -> np.ndarray:
    """K for images of this size, which may be a scaled copy of the calibrated one."""
    calibrated = (intrinsics.width_px or width_px, intrinsics.height_px or height_px)
    x, y = width_px / calibrated[0], height_px / calibrated[1]
    if abs(x / y - 1) > 0.01:
        raise InputError(
            f"The images are {width_px}×{height_px}, but the intrinsics are for "
            f"{calibrated[0]}×{calibrated[1]}. Calibrate the camera in the format that it records."
        )
    cx, cy = intrinsics.cx * x + (x - 1) / 2, intrinsics.cy * y + (y - 1) / 2
    return np.array([[intrinsics.fx * x, 0, cx], [0, intrinsics.fy * y, cy], [0, 0, 1]])


def frame_with(
    intrinsics: Intrinsics | None,
    camera: str,
    stamp_ns: int,
    rgb: np.ndarray,
    depth: np.ndarray | None = None,
) -> Frame:
    """Without intrinsics the field of view is assumed, which the caller should tell the user."""
    height_px, width_px = rgb.shape[:2]
    if intrinsics is None:
        return Frame(stamp_ns, rgb, assumed_intrinsics(width_px, height_px), depth, camera)
    K = matrix_for(intrinsics, width_px, height_px)
    return Frame(stamp_ns, rgb, K, depth, camera, np.array(intrinsics.distortion))


def has_orientation(imu: Any) -> bool:
    """A covariance that starts with -1 marks a field as absent; some drivers just leave zeros."""
    return bool(imu.orientation_covariance[0] != -1 and any(xyzw(imu.orientation)))


def imu_from(site: str, imu: Any) -> ImuSample:
    if not has_orientation(imu):
        raise InputError(
            f"The {site} sensor's Imu message has no orientation. Switch on its orientation "
            "output, or pass it through an orientation filter."
        )
    has_gyro = imu.angular_velocity_covariance[0] != -1
    return ImuSample(
        site,
        stamp_ns(imu),
        np.array(xyzw(imu.orientation)),
        np.array(xyz(imu.linear_acceleration)),
        np.array(xyz(imu.angular_velocity)) if has_gyro else None,
    )


def xyz(vector: Any) -> tuple[float, float, float]:
    return vector.x, vector.y, vector.z


def xyzw(quaternion: Any) -> tuple[float, float, float, float]:
    return quaternion.x, quaternion.y, quaternion.z, quaternion.w


def _pixels(image: Any, kind: str, channels: int) -> np.ndarray:
    """(H, W, channels) in this machine's byte order, without the padding of the rows."""
    dtype = np.dtype((">" if image.is_bigendian else "<") + kind)
    data = np.frombuffer(image.data, np.uint8)
    row_bytes = image.width * channels * dtype.itemsize
    step = image.step or row_bytes
    if not data.size or not 0 < row_bytes <= step or data.size != image.height * step:
        raise InputError(
            f"A {image.width}×{image.height} {image.encoding} image with step {image.step} cannot "
            f"have {data.size} bytes. Check the node that publishes it."
        )
    rows = np.ascontiguousarray(data.reshape(image.height, step)[:, :row_bytes])
    return np.require(rows.view(dtype), kind, "A").reshape(image.height, image.width, channels)


def _decoded(data: Any, flags: int, as_rgb: bool = False) -> np.ndarray:
    encoded = np.frombuffer(data, np.uint8)
    pixels = cv2.imdecode(encoded, flags | cv2.IMREAD_IGNORE_ORIENTATION) if encoded.size else None
    if pixels is None:
        raise InputError("A compressed image cannot be decoded. Publish JPEG or PNG.")
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, dst=pixels) if as_rgb else pixels
