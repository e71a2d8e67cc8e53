"""RealSense depth cameras and the SDK's own recordings, through pyrealsense2."""

import time
from contextlib import suppress
from functools import cache
from typing import Any, ClassVar

import cv2
import numpy as np
from pydantic import Field

from vihand.devices.clock import DeviceClock
from vihand.devices.driver import CameraDriver, DriverOptions, ExistingPath, ImageSide
from vihand.errors import DeviceError, InputError, VihandError, check_choice, require_extra
from vihand.rig.intrinsics import Intrinsics
from vihand.samples import Frame

DEFAULT_SIZE_PX = (640, 480)
SILENCE_S = 5.0  # A camera takes a second or two to start.
MAX_CLOCK_DRIFT = 1e-3
MAX_CAPTURE_DELAY_NS = 1_000_000_000


class RealSenseOptions(DriverOptions):
    shortcut: ClassVar = "serial"

    serial: str | None = None  # The first camera found, if not given
    recording: ExistingPath | None = None  # Played in place of a camera
    width_px: ImageSide | None = None
    height_px: ImageSide | None = None
    rate_hz: int = Field(default=30, gt=0, le=300)
    depth: bool = True


class RealSense(CameraDriver):
    Options = RealSenseOptions
    options: RealSenseOptions
    _pipeline: Any = None

    def open(self) -> None:
        rs = _sdk()
        pipeline = rs.pipeline(context())
        try:
            profile = pipeline.start(self._config(pipeline))
        except RuntimeError as error:
            if self.options.recording:
                raise InputError(
                    f"{self.options.recording} does not play as a RealSense recording: {error}. "
                    "For a ROS bag, use `vihand launch replay`."
                ) from None
            raise DeviceError(f"It does not start: {error}. Is another program using it?") from None
        self._pipeline = pipeline
        self._align = rs.align(rs.stream.color)
        self._clock = DeviceClock(MAX_CLOCK_DRIFT)
        self._frame_number: int | None = None
        self._heard_s = time.monotonic()
        try:
            self._factory = _lens(profile.get_stream(rs.stream.color).as_video_stream_profile())
            if not self.options.recording:
                _steady_rate_and_host_time(profile.get_device())
        except RuntimeError as error:
            raise DeviceError(f"Its colour stream cannot be set up: {error}.") from None

    def read(self, timeout_s: float) -> list[Frame]:
        try:
            arrived, frames = self._pipeline.try_wait_for_frames(round(timeout_s * 1000))
            if arrived and frames.get_color_frame():
                self._heard_s = time.monotonic()
                return self._convert(frames, time.time_ns())
        except RuntimeError as error:
            raise DeviceError(f"It stopped: {error}. Check its cable.") from None
        if time.monotonic() - self._heard_s > SILENCE_S:
            raise DeviceError("It sends no images. Check its cable, and give it a USB 3 port.")
        return []

    def close(self) -> None:
        pipeline, self._pipeline = self._pipeline, None
        if pipeline is not None:
            with suppress(RuntimeError):  # It has gone already.
                pipeline.stop()

    def _config(self, pipeline: Any) -> Any:
        rs, options, lens = _sdk(), self.options, self.intrinsics
        config = rs.config()
        if options.recording:
            config.enable_device_from_file(str(options.recording), repeat_playback=True)
            return config
        found = find_realsenses()
        serial = options.serial.lstrip("_") if options.serial else next(iter(found), "camera")
        if serial not in found:
            present = f" Found: {', '.join(found)}." if found else ""
            raise DeviceError(f"There is no RealSense {serial}. Plug it in.{present}")
        width_px, height_px = (lens.width_px, lens.height_px) if lens else DEFAULT_SIZE_PX
        size_px = options.width_px or width_px, options.height_px or height_px
        config.enable_device(serial)
        config.enable_stream(rs.stream.color, *size_px, rs.format.rgb8, options.rate_hz)
        if options.depth:
            config.enable_stream(rs.stream.depth, *size_px, rs.format.z16, options.rate_hz)
            if not config.can_resolve(pipeline):  # Depth has fewer sizes, and is resampled anyway.
                config.enable_stream(rs.stream.depth, 0, 0, rs.format.z16, options.rate_hz)
        if not config.can_resolve(pipeline):
            raise DeviceError(
                f"{found[serial]} {serial} does not offer {size_px[0]}×{size_px[1]} at "
                f"{options.rate_hz} Hz. Use a USB 3 port, or set width_px, height_px and rate_hz."
            )
        return config

    def _convert(self, frames: Any, arrival_ns: int) -> list[Frame]:
        color = frames.get_color_frame()
        previous, self._frame_number = self._frame_number, color.get_frame_number()
        if previous == self._frame_number:  # The SDK repeats colour when only depth is new.
            return []
        if previous is not None and previous < self._frame_number:
            self.lost += self._frame_number - previous - 1
        elif previous is not None and not self.options.recording:
            # The SDK restarts a camera that was plugged in again, with the factory's settings.
            _steady_rate_and_host_time(self._pipeline.get_active_profile().get_device())
        depth_mm = None
        if self.options.depth and _of_one_moment(color, frames.get_depth_frame()):
            depth = self._align.process(frames).get_depth_frame()
            mm_per_unit = round(depth.get_units() * 1000, 6)
            depth_mm = cv2.multiply(np.asarray(depth.get_data()), (mm_per_unit,))
        return [self.frame(self._stamp_ns(color, arrival_ns), _rgb(color), depth_mm, self._factory)]

    def _stamp_ns(self, color: Any, arrival_ns: int) -> int:
        device_ns = round(color.get_timestamp() * 1e6)
        on_host_clock = color.get_frame_timestamp_domain() != _sdk().timestamp_domain.hardware_clock
        if on_host_clock and abs(arrival_ns - device_ns) < MAX_CAPTURE_DELAY_NS:
            return device_ns
        return self._clock.host_ns(device_ns, arrival_ns)


def find_realsenses() -> dict[str, str]:
    """The product name of each camera, by serial number. None are found without the SDK."""
    try:
        info = _sdk().camera_info
    except VihandError:
        return {}
    found = {}
    devices = context().query_devices()
    for index in range(len(devices)):
        with suppress(RuntimeError):  # It was unplugged meanwhile, or is in recovery mode.
            device = devices[index]
            if "Platform Camera" not in (product := device.get_info(info.name)):  # A webcam
                found[device.get_info(info.serial_number)] = product
    return dict(sorted(found.items()))


@cache
def context() -> Any:
    return _sdk().context('{"dds": false}')  # No search of the network for cameras


@cache
def _sdk() -> Any:
    require_extra("realsense", "pyrealsense2")
    try:
        import pyrealsense2
    except ImportError as error:
        raise VihandError(f"pyrealsense2 does not load: {error}. Install libusb-1.0-0.") from None
    return pyrealsense2


def _steady_rate_and_host_time(device: Any) -> None:
    option = _sdk().option
    for sensor in device.query_sensors():
        for setting, value in ((option.auto_exposure_priority, 0), (option.global_time_enabled, 1)):
            if sensor.supports(setting):
                sensor.set_option(setting, value)


def _of_one_moment(color: Any, depth: Any) -> bool:
    """When a depth frame is lost, the SDK fills in the one before."""
    if not depth:
        return False
    if depth.get_frame_timestamp_domain() != color.get_frame_timestamp_domain():
        return True
    return abs(depth.get_timestamp() - color.get_timestamp()) < 750 / color.get_profile().fps()


def _lens(profile: Any) -> Intrinsics:
    lens = profile.get_intrinsics()  # Colour lenses are Brown-Conrady, in OpenCV's order.
    return Intrinsics(
        width_px=lens.width,
        height_px=lens.height,
        fx=lens.fx,
        fy=lens.fy,
        cx=lens.ppx,
        cy=lens.ppy,
        distortion=tuple(lens.coeffs),
    )


def _rgb(color: Any) -> np.ndarray:
    """A copy, since the SDK stalls when its few buffers are held."""
    pixels, encoding = np.asarray(color.get_data()), color.get_profile().format().name
    if encoding == "rgb8":
        return pixels.copy()
    conversions = {
        "bgr8": cv2.COLOR_BGR2RGB,
        "rgba8": cv2.COLOR_RGBA2RGB,
        "bgra8": cv2.COLOR_BGRA2RGB,
        "yuyv": cv2.COLOR_YUV2RGB_YUY2,
    }
    check_choice("colour format in the recording", encoding, ["rgb8", *conversions])
    channels = pixels.view(np.uint8).reshape(color.get_height(), color.get_width(), -1)
    return cv2.cvtColor(channels, conversions[encoding])
