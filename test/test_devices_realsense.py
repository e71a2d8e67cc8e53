"""The RealSense driver, through the real SDK and its software device."""

import time

import numpy as np
import pytest

from vihand.devices import realsense
from vihand.devices.registry import camera_driver
from vihand.devices.shortcuts import resolve_rig
from vihand.errors import DeviceError, InputError
from vihand.geometry.camera import project
from vihand.rig.schema import Camera

rs = pytest.importorskip("pyrealsense2", exc_type=ImportError)

WIDTH, HEIGHT = 640, 480


class SoftwareCamera:
    """Sees a post 0.5 m away, from a depth sensor 15 mm to one side, in units of 0.1 mm."""

    def __init__(self, serial, coefficients=(0, 0, 0, 0, 0)):
        self.device, self.lens = rs.software_device(), rs.intrinsics()
        lens = self.lens
        lens.width, lens.height, lens.ppx, lens.ppy = WIDTH, HEIGHT, 320, 240
        lens.fx = lens.fy = 600
        lens.model, lens.coeffs = rs.distortion.inverse_brown_conrady, list(coefficients)
        self.depth = self._sensor("Depth", rs.stream.depth, rs.format.z16, 2)
        self.color = self._sensor("Color", rs.stream.color, rs.format.rgb8, 3)
        self.depth[0].add_read_only_option(rs.option.depth_units, 1e-4)
        extrinsics = rs.extrinsics()
        extrinsics.rotation, extrinsics.translation = [1, 0, 0, 0, 1, 0, 0, 0, 1], [0.015, 0, 0]
        self.depth[1].register_extrinsics_to(self.color[1], extrinsics)
        self.device.register_info(rs.camera_info.serial_number, serial)
        self.device.register_info(rs.camera_info.name, "Software D415")
        self.device.create_matcher(rs.matchers.default)
        self.start_s, self.number = time.monotonic(), 0

    def _sensor(self, name, kind, encoding, bytes_per_pixel):
        sensor, stream = self.device.add_sensor(name), rs.video_stream()
        stream.type, stream.fmt, stream.bpp = kind, encoding, bytes_per_pixel
        stream.uid, stream.intrinsics = bytes_per_pixel, self.lens
        stream.width, stream.height, stream.fps = WIDTH, HEIGHT, 30
        return sensor, sensor.add_video_stream(stream, True), bytes_per_pixel

    def expose(self):
        self.number += 1
        post = np.zeros((HEIGHT, WIDTH), "u2")
        post[:, 300:310] = 5000
        rgb = np.full((HEIGHT, WIDTH, 3), (self.number % 256, 0, 9), "u1")
        for (sensor, profile, bytes_per_pixel), pixels in ((self.depth, post), (self.color, rgb)):
            frame = rs.software_video_frame()
            frame.pixels, frame.bpp, frame.stride = pixels, bytes_per_pixel, WIDTH * bytes_per_pixel
            frame.timestamp, frame.frame_number = self.number * 1000 / 30, self.number
            frame.domain, frame.depth_units = rs.timestamp_domain.hardware_clock, 1e-4
            frame.profile = profile.as_video_stream_profile()
            sensor.on_video_frame(frame)


@pytest.fixture
def plug(monkeypatch):
    """Into a context that holds software devices only."""
    context = rs.context('{"dds": false, "device-mask": 256}')
    monkeypatch.setattr(realsense, "context", lambda: context)
    listed = []  # The context forgets a software device unless something holds its listing.
    context.set_devices_changed_callback(lambda event: listed.append(event.get_new_devices()))

    def plug(*arguments):
        camera = SoftwareCamera(*arguments)
        camera.device.add_to(context)
        return camera

    yield plug
    listed.clear()


def opened(**options):
    driver = camera_driver("front", Camera(driver="realsense", options=options))
    driver.open()
    return driver


def next_frame(driver, expose=lambda: None):
    for _ in range(100):
        expose()
        for frame in driver.read(0.2):
            if frame.depth is not None:
                return frame
    raise AssertionError("No frame with depth arrived.")


def test_five_cameras_are_told_apart_and_their_depth_is_aligned(plug):
    cameras = {f"0{n}": plug(f"0{n}") for n in range(5)}
    assert list(realsense.find_realsenses()) == list(cameras)
    drivers = {serial: opened(serial=serial) for serial in cameras}
    for serial, camera in cameras.items():
        frame = next_frame(drivers[serial], camera.expose)
        assert frame.rgb[0, 0, 1:].tolist() == [0, 9] and frame.K[0].tolist() == [600, 0, 320]
        assert frame.depth.dtype == np.uint16 and frame.depth[240, 322] == 500
        assert np.flatnonzero(frame.depth[240]).mean() == pytest.approx(304.5 + 18, abs=1)
        assert 0 <= time.time_ns() - frame.stamp_ns < 10e9
        drivers[serial].close()


def test_losses_distortion_silence_and_restart(plug, monkeypatch):
    camera = plug("7", (-0.055, 0.065, -0.0008, 0.0005, -0.021))  # Typical of a D455
    driver = opened(serial="_7")
    first = next_frame(driver, camera.expose)
    expected = rs.rs2_project_point_to_pixel(camera.lens, [0.2, 0.15, 0.5])
    pixel = project(np.array([[0.2, 0.15, 0.5]]), first.K, first.distortion)[0]
    np.testing.assert_allclose(pixel, expected, atol=0.05)
    camera.number += 3
    next_frame(driver, camera.expose)
    assert driver.lost >= 3
    set_up, camera.number = [], 0  # As after unplugging it
    monkeypatch.setattr(realsense, "_steady_rate_and_host_time", set_up.append)
    for _ in range(3):
        next_frame(driver, camera.expose)
    assert set_up[0].get_info(rs.camera_info.serial_number) == "7"
    monkeypatch.setattr(realsense, "SILENCE_S", 0.01)
    with pytest.raises(DeviceError, match="sends no images"):
        next_frame(driver)
    driver.close()
    monkeypatch.setattr(realsense, "SILENCE_S", 60)
    driver.open()
    assert next_frame(driver, camera.expose).stamp_ns > first.stamp_ns
    driver.close()


def test_a_missing_camera_or_mode_is_named(plug):
    _camera = plug("7")
    with pytest.raises(DeviceError, match=r"no RealSense 8.*Found: 7"):
        opened(serial="8")
    with pytest.raises(DeviceError, match="does not offer 640×480 at 90 Hz"):
        opened(rate_hz=90)


def test_the_sdks_own_recording_plays(plug, tmp_path):
    camera = SoftwareCamera("7")
    path = tmp_path / ("take.db3" if hasattr(rs.context, "convert_bag_to_db3") else "take.bag")
    recorder, queue = rs.recorder(str(path), camera.device), rs.frame_queue(100)
    for sensor, profile, _ in (camera.depth, camera.color):
        sensor.open(profile)
        sensor.start(queue)
    for _ in range(10):
        camera.expose()
        time.sleep(1 / 30)
    time.sleep(0.3)
    for sensor, _, _ in (camera.depth, camera.color):
        sensor.stop()
        sensor.close()
    del recorder
    driver = opened(**resolve_rig(camera=str(path)).cameras["camera"].options)
    frames = [next_frame(driver) for _ in range(12)]  # More than there are, since it loops
    driver.close()
    assert all(f.depth[240, 322] == 500 and abs(time.time_ns() - f.stamp_ns) < 60e9 for f in frames)
    (junk := tmp_path / "junk.db3").write_text("junk")
    with pytest.raises(InputError, match="does not play"):
        opened(recording=junk)
