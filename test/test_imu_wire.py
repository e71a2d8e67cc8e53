"""The quick Imu reader and writer, against rosbags'."""

import pytest

from vihand.bags import messages, serialize
from vihand.bags.records import deserialize, typestore
from vihand.devices.imu_wire import ImuTemplate, read_imu
from vihand.errors import InputError
from vihand.samples import ImuSample

STAMP_NS = 1_700_000_000_123_456_789
pytestmark = pytest.mark.parametrize("gyro", [None, (0.1, -0.2, 0.3)])


@pytest.mark.parametrize("site", ["palm", "middle"])
def test_the_template_gives_the_serialisers_bytes(site, gyro):
    sample = ImuSample(site, STAMP_NS, [1, 2, 3, 4], [5, 6, 7], gyro)
    assert ImuTemplate("left", site).fill(sample) == bytes(serialize.imu("left", sample))


@pytest.mark.parametrize("little_endian", [True, False])
def test_any_frame_name_and_byte_order_is_read(little_endian, gyro):
    sample = ImuSample("palm", STAMP_NS, [0, 0.6, 0, 0.8], [5, 6, 7], gyro)
    imu = deserialize(serialize.imu("left", sample), messages.IMU)
    for length in range(17):
        imu.header.frame_id = "x" * length
        data = bytes(typestore().serialize_cdr(imu, messages.IMU, little_endian=little_endian))
        assert read_imu(data + b"pad") == (STAMP_NS, (0, 0.6, 0, 0.8), (5, 6, 7), gyro)
    for size in range(len(data)):
        with pytest.raises(InputError, match="no valid Imu"):
            read_imu(data[:size])
