"""Reading rig files as people write them, and writing calibration back."""

from pathlib import Path
from typing import get_args

import cv2
import numpy as np
import pytest

from vihand.devices.shortcuts import resolve_rig
from vihand.errors import InputError
from vihand.geometry.camera import project
from vihand.rig import Rig, load_rig
from vihand.rig.intrinsics import load_intrinsics
from vihand.rig.saving import save_calibration
from vihand.rig.schema import Camera, Glove, Placement
from vihand.rig.section import Site
from vihand.samples import SITES

EXAMPLES = sorted((Path(__file__).parents[1] / "config").glob("rig_*.yaml"))
CAMERA = "cameras:\n  a:\n    driver: webcam\n"
POSE = Placement(position_m=(1e-7, 2, 3), quat_xyzw=(0, 0, 0, 1))
COMMENTED = """\
# My desk
cameras:
  a: &first  # On the shelf
    driver: realsense
    options: {serial: 036222070123}
  b:
    <<: *first
    pose:
      position_m:
        - 0
        - 0
        - 0  # Height
      quat_xyzw: [1, 0, 0, 0]  # Upside down
  c: *first

# The glove
gloves:
  right:
    driver: line
    clock_offset_s: 4e-2
"""


def written(tmp_path, text):
    path = tmp_path / "rig.yaml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_examples_are_valid_however_they_are_saved(path, tmp_path):
    rig, text = resolve_rig(path), path.read_text()
    for variant in (
        b"\xef\xbb\xbf" + text.replace("\n", "\r\n\r\n").encode(),
        text.encode("utf-16"),
    ):
        assert resolve_rig(written(tmp_path, variant)) == rig


def test_values_read_as_people_mean_them(tmp_path):
    rig = resolve_rig(written(tmp_path, COMMENTED + "wearer:\ncalibrated:\n"))
    assert {camera.options["serial"] for camera in rig.cameras.values()} == {"036222070123"}
    assert rig.gloves["right"].clock_offset_s == 0.04
    assert get_args(Site) == SITES


def test_a_sensor_whose_site_was_taken_has_none():
    glove = Glove(driver="line", sites={"ring": "index"})
    assert [glove.true_site(site) for site in ("ring", "index", "palm")] == ["index", None, "palm"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CAMERA + "    pos: 1\n", r"line 4: cameras.a.pos: Unknown key.*options, intrinsics, pose"),
        (
            CAMERA + "    options:\n      fps: 3\n",
            r"line 5: .*device, width_px, height_px, rate_hz",
        ),
        (CAMERA.replace("webcam", "kinect"), "line 3: .*'kinect'.*webcam, realsense"),
        (CAMERA + "  a:\n    driver: ros\n", "line 4: 'a' is already on line 2"),
        ("version:\xa01\n" + CAMERA, "line 2: .*no-break space"),
        (CAMERA + "\tpose: 1\n", "line 4: .*not tabs"),
        (CAMERA + "    pose: {position_m: [0, 0, 0], quat_xyzw: [0, 0, 0, 0]}\n", "has length 1"),
        (CAMERA + "    pose: {position_m: [nan, 0, 0], quat_xyzw: [0, 0, 0, 1]}\n", "finite"),
        (CAMERA + "    intrinsics: nowhere.yaml\n", "line 4: .*Cannot read .*nowhere.yaml"),
        (CAMERA.replace(" a:", " a-b:"), "line 2: .*ROS topic"),
        (CAMERA + "---\n" + CAMERA, "line 5: a second document"),
        ("gloves:\n  right:\n    driver: line\n    sites: {pinky: ring}\n", "line 4: .*'little'"),
        ("gloves:\n  both: {driver: line}\n", "line 2: .*'left' or 'right'"),
        ("version: 2\nlidars: 1\n", "version 2.*upgrade"),
        ("- a\n", "key: value"),
        ("a: !!python/object/apply:os.getcwd []\n", "tag .* is not allowed"),
        ("a: &a [*a]\n", "no finished &a"),
        ("a: " + "[" * 50 + "]" * 50, "nested over"),
        (
            "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9 if n else 1}]\n" for n in range(12)),
            "values",
        ),
        ("#" * 2**21, "over 1048576 bytes"),
        (b"# caf\xe9\n" + CAMERA.encode(), "UTF-8"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_mistakes_are_named(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        resolve_rig(written(tmp_path, text))


def test_intrinsics_from_ros_and_kalibr_files(data, tmp_path):
    folder = data / "camera_yaml"
    text = CAMERA + f"    intrinsics: {folder}/ros/usb_cam_camera_info.yaml\n"
    lens = load_rig(written(tmp_path, text)).cameras["a"].intrinsics
    assert (lens.K[0].tolist(), lens.distortion[0]) == ([438.783367, 0, 305.593336], -0.361976)
    chains = sorted(folder.glob("kalibr/*imucam*"))
    widths_px = [load_intrinsics(path, "cam0").width_px for path in chains]
    assert widths_px == [752, 640, 848, 848, 512]
    with pytest.raises(InputError, match="cam0, cam1"):
        load_intrinsics(chains[0])
    with pytest.raises(InputError, match="neither"):
        load_intrinsics(folder / "kalibr/tum_vi_imu_chain.yaml")


def test_intrinsics_as_opencv_stores_them(tmp_path):
    K = np.array([[600.0, 0, 320], [0, 610, 240], [0, 0, 1]])
    storage = cv2.FileStorage(str(path := tmp_path / "lens.yaml"), cv2.FILE_STORAGE_WRITE)
    storage.write("image_width", 640)
    storage.write("image_height", 480)
    storage.write("camera_matrix", K)
    storage.write("distortion_coefficients", np.full((5, 1), 0.01))
    storage.release()
    path.write_text("# My webcam\n%YAML:1.0\n" + path.read_text().partition("\n")[2])
    lens = load_intrinsics(path)
    assert np.array_equal(lens.K, K) and lens.distortion == (0.01,) * 5


def test_a_fisheye_projects_as_opencvs_own_model_does(data):
    lens = load_intrinsics(data / "camera_yaml/kalibr/rs_t265_imucam_chain.yaml", "cam0")
    angles = np.radians(np.linspace(0, 70, 200))
    points = np.stack([0.6 * np.sin(angles), 0.8 * np.sin(angles), np.cos(angles)], axis=1)
    fisheye = np.array([-0.003269003, 0.054052581, -0.051594096, 0.010749180])
    expected = cv2.fisheye.projectPoints(points[None], np.zeros(3), np.zeros(3), lens.K, fisheye)[0]
    assert np.abs(project(points, lens.K, np.array(lens.distortion)) - expected[0]).max() < 0.3


@pytest.mark.parametrize("camera", "abc")
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_saving_changes_only_what_was_measured(camera, newline, tmp_path):
    original = COMMENTED.replace("\n", newline).encode()
    path = written(tmp_path, original)
    expected = load_rig(path)
    backup = save_calibration(
        path, expected, "cameras", "1 px", {("cameras", camera, "pose"): POSE}
    )
    mountings = {"palm": (0.0, 1.0, 0.0, 0.0)}
    changes = {("gloves", "right", "mounting_xyzw"): mountings}
    save_calibration(path, expected, "glove", "2°", changes)
    saved = load_rig(path)
    expected.cameras[camera].pose, expected.gloves["right"].mounting_xyzw = POSE, mountings
    assert (saved.cameras, saved.gloves) == (expected.cameras, expected.gloves)
    assert saved.calibrated["cameras"].endswith("1 px") and saved.calibrated["glove"].endswith("2°")
    assert backup.read_bytes() == original
    for comment in ("My desk", "On the shelf", "Height", "Upside down", "The glove"):
        assert f"# {comment}{newline}".encode() in path.read_bytes()


def test_saving_makes_a_missing_file_and_refuses_a_wrong_result(tmp_path):
    rig = Rig(cameras={"a": Camera(driver="realsense", options={"serial": "0123"})})
    path = tmp_path / "new.yaml"
    assert save_calibration(path, rig, "cameras", "", {("cameras", "a", "pose"): POSE}) is None
    assert load_rig(path).cameras["a"] == rig.cameras["a"].model_copy(update={"pose": POSE})
    before = path.read_bytes()
    with pytest.raises(InputError, match="driver: This is missing"):
        save_calibration(path, rig, "clock", "", {("gloves", "left", "clock_offset_s"): 0.1})
    assert path.read_bytes() == before
