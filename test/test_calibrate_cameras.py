"""Camera calibration on drawn boards with known cameras, and on real footage."""

import re

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

from vihand.bags.writer import BagWriter
from vihand.calibration.board import Board
from vihand.calibration.cameras import calibrate_cameras
from vihand.calibration.sightings import Sightings
from vihand.cli.commands.calibrate import command
from vihand.errors import InputError
from vihand.geometry.camera import assumed_intrinsics
from vihand.geometry.transforms import inverse, transform
from vihand.rig import load_rig
from vihand.samples import Frame

SIZE_PX = (640, 480)
K = np.array([[600.0, 0, 325], [0, 600, 236], [0, 0, 1]])
PICTURE = cv2.GaussianBlur(Board().picture(70), (0, 0), 0.8)  # 0.5 mm a pixel
T_A_B = transform(Rotation.from_euler("y", -20, True).as_matrix(), [0.18, 0.01, 0.02])


def calibrate(*arguments):
    result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def photograph(T_camera_board):
    to_board_m = np.array([[5e-4, 0, 2.5e-4], [0, 5e-4, 2.5e-4], [0, 0, 1]])
    homography = K @ T_camera_board[:3, [0, 1, 3]] @ to_board_m
    grey = cv2.warpPerspective(PICTURE, homography, SIZE_PX, borderValue=255)
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)


def board_poses(count, tilt_rad=0.5):
    rng = np.random.default_rng(0)
    for _ in range(count):
        R = Rotation.from_rotvec(rng.uniform(-1, 1, 3) * [tilt_rad, tilt_rad, 0.3]).as_matrix()
        centre_m = rng.uniform([-0.08, -0.06, 0.4], [0.08, 0.06, 0.55])
        yield transform(R, centre_m - R @ [0.1225, 0.0875, 0])


def frames(index, T_a_board, known_K, step_ns=10**9):
    views = {"a": T_a_board, "b": inverse(T_A_B) @ T_a_board}
    return [Frame(index * step_ns, photograph(T), known_K, camera=n) for n, T in views.items()]


def write_bag(path, *arguments):
    with BagWriter(path) as writer:
        for index, pose in enumerate(board_poses(14)):
            for frame in frames(index, pose, *arguments):
                writer.add_frame(frame)
    return path


def assert_placed(rig):
    T_a_b = inverse(rig.cameras["a"].pose.T_world_camera) @ rig.cameras["b"].pose.T_world_camera
    np.testing.assert_allclose(T_a_b[:3, 3], T_A_B[:3, 3], atol=0.002)
    assert Rotation.from_matrix(T_a_b[:3, :3].T @ T_A_B[:3, :3]).magnitude() < np.radians(0.3)


def test_from_a_bag_it_finds_lenses_and_poses_and_keeps_the_world(tmp_path):
    bag = write_bag(tmp_path / "bag", assumed_intrinsics(*SIZE_PX))
    (path := tmp_path / "rig.yaml").write_text(
        "cameras:\n  a: {driver: webcam}\n  b:\n    driver: webcam  # Measured from the robot\n"
        "    pose: {position_m: [1, 2, 3], quat_xyzw: [0, 1, 0, 0]}\n"
    )
    calibrate("cameras", bag, "--rig", path)
    rig = load_rig(path)
    assert_placed(rig)
    for camera in rig.cameras.values():
        np.testing.assert_allclose(camera.intrinsics.K, K, atol=2.5)
    assert rig.cameras["b"].pose.position_m == (1, 2, 3) and "# Measured" in path.read_text()


def test_every_photo_in_a_folder_is_used(tmp_path):
    (folder := tmp_path / "mes clichés").mkdir()
    for index, pose in enumerate(board_poses(12)):
        cv2.imencode(".jpg", photograph(pose))[1].tofile(folder / f"IMG_{index}.JPG")
    assert "12 views" in calibrate("cameras", folder, "--rig", tmp_path / "rig.yaml")
    lens = load_rig(tmp_path / "rig.yaml").cameras["camera"].intrinsics
    np.testing.assert_allclose(lens.K, K, atol=4)
    with pytest.raises(InputError, match="one folder of pictures"):
        calibrate("cameras", *folder.iterdir(), "--rig", tmp_path / "other.yaml")


def test_live_it_places_cameras_and_keeps_their_known_lenses(tmp_path):
    bag = write_bag(tmp_path / "bag", K, 10**9 // 4)
    camera = f"{{driver: demo, options: {{bag: {bag}}}}}"
    (path := tmp_path / "rig.yaml").write_text(f"cameras:\n  a: {camera}\n  b: {camera}\n")
    assert "600 px as known" in calibrate("cameras", "--rig", path, "--seconds", 6)
    assert_placed(rig := load_rig(path))
    assert rig.cameras["a"].intrinsics is None


@pytest.mark.parametrize(
    ("poses", "message"),
    [
        (list(board_poses(12, tilt_rad=0)), "tilt it"),
        (list(board_poses(1)) * 12, "in 1 places, and needs 10"),
        ([transform(np.eye(3), [5, 0, 1])], "Check --columns"),
    ],
)
def test_views_that_cannot_fix_a_lens_are_refused(poses, message):
    sightings = Sightings(Board())
    for index, pose in enumerate(poses):
        sightings.add(frames(index, pose, assumed_intrinsics(*SIZE_PX))[:1])
    with pytest.raises(InputError, match=message):
        calibrate_cameras(sightings)


def test_cameras_that_never_share_a_view_are_named():
    sightings = Sightings(Board())
    for index, pose in enumerate(board_poses(8)):
        sightings.add([frames(index, pose, K)[index % 2]])
    with pytest.raises(InputError, match="b saw the board together with a 0 times"):
        calibrate_cameras(sightings)


def test_the_printed_board_has_its_true_size_and_fits_a4_and_letter(tmp_path):
    calibrate("board", "--out", tmp_path / "board.pdf")
    box = re.search(rb"MediaBox \[ 0 0 (\S+) (\S+)", (tmp_path / "board.pdf").read_bytes())
    size_mm = [float(points) / 72 * 25.4 for points in box.groups()]
    assert size_mm == pytest.approx([7 * 35 + 24, 5 * 35 + 24], abs=0.1)


def test_real_footage_of_four_webcams(data, tmp_path):
    videos, path = sorted(data.glob("charuco_4cam/*.mp4")), tmp_path / "rig.yaml"
    calibrate("cameras", *videos, "--rig", path, "--columns", 4, "--rows", 5, "--square-mm", 54)
    rig = load_rig(path)
    error_px, _, square_mm = map(float, re.findall(r"([\d.]+) [pm]", rig.calibrated["cameras"]))
    assert error_px <= 1 and abs(square_mm - 54) <= 0.5
    authors_focals_px = [903.6, 760.3, 650.8, 639.9]
    assert [c.intrinsics.fx for c in rig.cameras.values()] == pytest.approx(authors_focals_px, 0.03)
