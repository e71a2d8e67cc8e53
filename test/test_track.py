import subprocess
import sys
from dataclasses import replace
from itertools import islice

import cv2
import numpy as np
import pytest
from bag_samples import frame, imu

from vihand.bags.messages import optical_frame
from vihand.bags.video import read_images
from vihand.bags.writer import BagWriter
from vihand.errors import InputError
from vihand.geometry.camera import assumed_intrinsics
from vihand.geometry.transforms import apply, transform_from
from vihand.results import POSES
from vihand.rig.schema import Camera, Intrinsics, Rig
from vihand.samples import SITES
from vihand.tracking.offline import track

K = assumed_intrinsics(640, 360)
T_WORLD_CAMERA = transform_from(np.array([1.0, 2, 3]), np.array([0, 0.6, 0, 0.8]))


@pytest.fixture(scope="module")
def images(data):
    """Two of an empty scene, then ten of a hand."""
    video = read_images(data / "dexretarget_video" / "human_hand_video.mp4")
    hands = [cv2.resize(rgb, (640, 360)) for _, rgb in islice(video, 10)]
    return [np.full_like(hands[0], 120)] * 2 + hands


@pytest.fixture(scope="module")
def pictures(images, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mes pièces")
    for number, rgb in enumerate(images):
        cv2.imencode(".bmp", rgb[..., ::-1])[1].tofile(folder / f"{number}.bmp")
    return folder


def write_bag(path, images, placed=True, glove=False):
    with BagWriter(path) as bag:
        if placed:
            bag.add_static_transforms("table", {optical_frame("camera"): T_WORLD_CAMERA}, 0)
        for index, rgb in enumerate(images):
            if glove:
                bag.add_imu("right", imu(index * 100 / 3))
            bag.add_frame(replace(frame(index * 100 / 3, depth=False), rgb=rgb, K=K))
    return path


def run(*arguments):
    command = [sys.executable, "-m", "vihand", "track", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600)


def test_the_command_writes_a_row_per_frame_and_says_what_it_assumed(pictures, tmp_path):
    result = run(pictures, "--out", tmp_path / "new" / "poses.npz")
    assert result.returncode == 0, result.stderr
    assert "10 of 12 frames" in result.stdout and "70° is assumed" in result.stderr
    with np.load(tmp_path / "new" / "poses.npz") as saved:
        assert saved["version"] == 1 and saved["intrinsics_assumed"] and saved["side"] == "right"
        assert saved["stamp_ns"].dtype == np.int64 and saved["joints"].shape == (12, 21, 3)
        assert np.isnan(saved["joints"][:2]).all()
        assert (saved["joints"][2:, :, 2] > 0.15).all() and (saved["joints"][2:, :, 2] < 1.5).all()
    POSES.check_output(tmp_path / "new" / "poses.npz")


def test_a_bag_gives_identical_poses_twice_in_its_world_frame(images, tmp_path):
    bag = write_bag(tmp_path / "placed", images)
    first, second = track(bag), track(bag)
    assert np.array_equal(first.joints, second.joints, equal_nan=True)
    assert first.frame_id == "table" and not first.intrinsics_assumed
    optical = track(write_bag(tmp_path / "unplaced", images, placed=False))
    assert optical.frame_id == "camera_color_optical_frame"
    assert np.allclose(first.joints[2:], apply(T_WORLD_CAMERA, optical.joints[2:]), atol=2e-3)


def test_the_gloves_own_frame_is_never_mixed_into_the_rows(images, tmp_path):
    poses = track(write_bag(tmp_path / "bag", images, glove=True))
    assert np.isnan(poses.joints[:2]).all()
    assert list(poses.state[:2]) == ["lost", "lost"] and poses.tracked[2:].all()


def test_a_glove_alone_is_tracked_in_its_own_frame_and_gives_the_side(tmp_path):
    with BagWriter(tmp_path / "bag") as bag:
        for time_ms in range(0, 200, 10):
            for site in SITES:
                bag.add_imu("left", imu(time_ms, site))
    poses = track(tmp_path / "bag")
    assert (poses.side, poses.frame_id, len(poses.joints)) == ("left", "left_glove_world", 20)
    assert poses.state[-1] == "glove" and np.allclose(poses.joints[-1, 0], 0)


def test_a_rig_gives_pictures_their_intrinsics(pictures):
    lens = Intrinsics.from_K(640, 360, K * [[1.5, 1, 1], [1, 1.5, 1], [1, 1, 1]])
    known = track(pictures, rig=Rig(cameras={"phone": Camera(driver="video", intrinsics=lens)}))
    assert not known.intrinsics_assumed and known.frame_id == "phone_color_optical_frame"
    assert known.joints[-1, 0, 2] / track(pictures).joints[-1, 0, 2] == pytest.approx(1.5, abs=0.15)


def test_nothing_but_earlier_poses_is_overwritten(tmp_path):
    np.savez(tmp_path / "truth.npz", joints=np.zeros((1, 21, 3)))
    (tmp_path / "clip.mp4").write_text("footage")
    (tmp_path / "link.npz").symlink_to(tmp_path / "clip.mp4")
    for name in ("truth.npz", "clip.mp4", "link.npz", "clip.mp4/poses.npz"):
        with pytest.raises(InputError, match=name):
            POSES.check_output(tmp_path / name)


def test_bad_input_is_named_without_a_traceback(data, tmp_path):
    result = run(tmp_path / "none.mp4", "--out", tmp_path / "poses.npz")
    assert result.returncode == 1 and "none.mp4 does not exist" in result.stderr
    assert "Traceback" not in result.stderr and not list(tmp_path.iterdir())
    with pytest.raises(InputError, match="Unknown side 'both'"):
        track(tmp_path, side="both")
    with pytest.raises(InputError, match=r"Its topics are: .*/rosout"):
        track(data / "ros2_bags" / "rosbag2_talker_mcap")
