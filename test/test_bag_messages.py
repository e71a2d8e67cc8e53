import array
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from bag_samples import K, frame, imu

from vihand.bags import messages, serialize
from vihand.bags.records import deserialize, header_stamp_ns
from vihand.errors import InputError


def image(pixels, encoding, padding=0, big_endian=False):
    rows = pixels.astype(pixels.dtype.newbyteorder(">" if big_endian else "<"))
    rows = np.pad(rows.reshape(len(rows), -1).view(np.uint8), ((0, 0), (0, padding)))
    message = deserialize(serialize.color_image(frame(0)), messages.IMAGE)
    message.height, message.width = pixels.shape[:2]
    message.encoding, message.is_bigendian = encoding, big_endian
    message.step, message.data = rows.shape[1], rows.ravel()
    return message


@pytest.mark.parametrize(
    ("encoding", "channels"),
    [("rgb8", 3), ("bgr8", 3), ("rgba8", 4), ("bgra8", 4), ("mono8", 1), ("bayer_rggb8", 1),
     ("bayer_bggr8", 1), ("bayer_gbrg8", 1), ("bayer_grbg8", 1), ("yuv422", 2)],
)  # fmt: skip
def test_colour_matches_rosbags_image_with_and_without_padding(encoding, channels):
    reference = pytest.importorskip("rosbags.image")
    pixels = np.random.default_rng(0).integers(0, 256, (18, 20, channels), np.uint8)
    expected = reference.image_to_cvimage(image(pixels, encoding), "rgb8")
    for padding in (0, 7):
        assert np.array_equal(messages.rgb_from(image(pixels, encoding, padding)), expected)


@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize(("encoding", "dtype"), [("16UC1", np.uint16), ("32FC1", np.float32)])
def test_depth_in_either_byte_order(encoding, dtype, big_endian):
    depth = frame(0).depth.astype(dtype)
    result = messages.depth_from(image(depth, encoding, 3, big_endian))
    assert result.dtype == dtype and np.array_equal(result, depth)


def test_compressed_depth_as_image_transport_packs_it():
    def packed(encoding, pixels, scale=0.0, offset=0.0):
        header = np.array([0, scale, offset], "<f4").tobytes()
        data = header + cv2.imencode(".png", pixels)[1].tobytes()
        return SimpleNamespace(format=f"{encoding}; compressedDepth png", data=data)

    millimetres = frame(0).depth
    assert np.array_equal(messages.depth_from(packed("16UC1", millimetres)), millimetres)
    inverse = np.array([[0, round(10100 / 0.5 - 1009)]], np.uint16)
    assert np.allclose(messages.depth_from(packed("32FC1", inverse, 10100, -1009)), [[0, 0.5]])


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_sixteen_bit_grey_keeps_its_brightness(bits):
    grey = frame(0).rgb[..., 0]
    rgb = messages.rgb_from(image(grey.astype(np.uint16) << (bits - 8), "mono16"))
    assert np.array_equal(rgb[..., 1], grey)


def test_rclpy_reads_what_is_serialised_and_its_messages_convert_without_a_copy():
    from_cdr = pytest.importorskip("rclpy.serialization").deserialize_message
    types = pytest.importorskip("sensor_msgs.msg")
    original = frame(5)
    color = from_cdr(bytes(serialize.color_image(original)), types.Image)
    info = from_cdr(bytes(serialize.camera_info(original)), types.CameraInfo)
    depth = from_cdr(bytes(serialize.depth_image(original)), types.Image)
    pixels = messages.rgb_from(color), messages.depth_from(depth)
    result = messages.frame_with(
        messages.intrinsics_from(info), "a", messages.stamp_ns(color), *pixels
    )
    assert isinstance(color.data, array.array)
    assert np.shares_memory(result.rgb, np.frombuffer(color.data, np.uint8))
    assert result.stamp_ns == original.stamp_ns == header_stamp_ns(serialize.color_image(original))
    assert np.array_equal(result.rgb, original.rgb) and np.array_equal(result.K, K)
    assert np.array_equal(result.depth, original.depth)
    sample = messages.imu_from("palm", from_cdr(bytes(serialize.imu("left", imu(1))), types.Imu))
    assert np.allclose([*sample.quat_xyzw, *sample.gyro], [0, 0.6, 0, 0.8, 4, 5, 6])


def test_intrinsics_follow_a_scaled_image_and_refuse_a_cropped_one():
    info = deserialize(serialize.camera_info(frame(0)), messages.CAMERA_INFO)
    lens = messages.intrinsics_from(info)
    assert np.allclose(messages.matrix_for(lens, 128, 96)[:2], [[140, 0, 63.5], [0, 142, 47.5]])
    with pytest.raises(InputError, match="intrinsics are for 64×48"):
        messages.matrix_for(lens, 128, 72)
    info.roi.x_offset, info.roi.y_offset, info.roi.width, info.roi.height = 8, 6, 32, 24
    window = messages.intrinsics_from(info)
    assert np.allclose(messages.matrix_for(window, 32, 24)[:2], [[70, 0, 23.5], [0, 71, 17.5]])
    info.k = np.zeros(9)
    assert messages.intrinsics_from(info) is None


def test_bad_messages_name_their_fault():
    short = image(frame(0).rgb, "rgb8")
    short.data = short.data[:-1]
    with pytest.raises(InputError, match="cannot have 9215 bytes"):
        messages.rgb_from(short)
    with pytest.raises(InputError, match="Unknown colour encoding 'h264'"):
        messages.rgb_from(image(frame(0).rgb, "h264"))
    with pytest.raises(InputError, match="cannot be decoded"):
        messages.rgb_from(SimpleNamespace(format="jpeg", data=b"nonsense"))
    with pytest.raises(InputError, match="no valid sensor_msgs/msg/Imu"):
        deserialize(bytes(serialize.imu("left", imu(0)))[:50], messages.IMU)
