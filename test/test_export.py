import json
import shutil

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from simulated_sessions import simulated_session
from test_hand_model import write_mano
from typer.testing import CliRunner

from vihand.cli.main import build_app
from vihand.dataset import Session
from vihand.dataset.export import export
from vihand.dataset.search import open_takes
from vihand.dataset.splits import split
from vihand.errors import InputError
from vihand.geometry.transforms import apply
from vihand.hand.skinning import MANO_JOINTS
from vihand.sim.simulation import Scenario, Simulation

TAKES = {
    "ann_count": {"subject": "Ann", "gesture": "finger_counting", "cameras": 2, "seed": 1},
    "ann_free": {"subject": "Ann", "gesture": "random_gestures", "seed": 1},
    "anna_count": {"subject": "Ann a|", "gesture": "finger_counting", "side": "left", "seed": 2},
}


@pytest.fixture(scope="module")
def sessions(tmp_path_factory):
    root = tmp_path_factory.mktemp("sessions")
    made = [simulated_session(root / name, seconds=0.2, **x)[0] for name, x in TAKES.items()]
    made[0].review(2, "reject")
    return made


@pytest.fixture(scope="module")
def exported(sessions, tmp_path_factory):
    root = tmp_path_factory.mktemp("exported") / "set"
    export([session.path for session in sessions], root, split_by="gesture")
    return root


@pytest.fixture
def published(exported, tmp_path):
    """As if its authors had made it: one right hand, and no manifest."""
    root = shutil.copytree(exported, tmp_path / "VIHand")
    (root / "export.json").unlink()
    shutil.rmtree(root / "multidata/subject2")
    return root


def edit(path, change):
    path.write_text(json.dumps(change(json.loads(path.read_text()))))


def in_first_camera(session, points_m):
    return apply(session.views["camera"].T_camera_world, points_m)


def assert_same_hands(take, session):
    np.testing.assert_allclose(take.joints, in_first_camera(session, session.joints), atol=1e-5)
    assert len(take.cameras) == len(session.cameras)
    for ours, theirs in zip(session.cameras, take.cameras):
        np.testing.assert_allclose(take.joints_px(1, theirs), session.joints_px(1, ours), atol=0.02)


def vihand(*arguments, answer=None):
    return CliRunner().invoke(build_app(), list(map(str, arguments)), input=answer)


def test_an_export_round_trips_through_the_importer(sessions, exported):
    takes = list(open_takes([exported]))
    assert [take.name for take in takes] == ["subject1/ROM01", "subject1/ROM14", "subject2/ROM01"]
    assert [take.name for take in open_takes([exported], "test")] == ["subject1/ROM14"]
    for take, session in zip(takes, sessions):
        assert_same_hands(take, session)
        assert (take.info.subject, take.info.side) == (session.info.subject, session.info.side)
        np.testing.assert_array_equal(take.stamp_ns, session.stamp_ns)
        np.testing.assert_allclose(
            take.vertices(1), in_first_camera(session, session.vertices(1)), atol=1e-5
        )
        for ours, theirs in zip(session.frames(3), take.frames(3)):
            np.testing.assert_array_equal(ours.rgb, theirs.rgb)
            np.testing.assert_array_equal(ours.depth, theirs.depth)
        for ours, theirs in zip(*(x.glove.window(x.stamp_ns[4], 1) for x in (session, take))):
            np.testing.assert_allclose(ours, theirs, atol=1e-4)
    assert not list(exported.rglob("mano.json"))
    sheet = (exported / "DATASHEET.md").read_text()
    assert "| train | 2 | 12 | 11 | 16 |" in sheet and "1 rejected" in sheet and "Ann" not in sheet


def test_the_loaders_spelling_and_other_conventions_give_the_same_hands(sessions, published):
    person, labels = published / "multidata/subject1", published / "annotations/subject1"
    shutil.rmtree(person / "ROM14")

    def camera_to_world_in_metres(cameras):
        for camera in cameras.values():
            T = np.linalg.inv(camera["extrinsic"])
            camera["extrinsic"] = np.c_[T[:3, :3], T[:3, 3] / 1000].tolist()
        return cameras

    def in_mano_order(joints):
        order = [*MANO_JOINTS, 8, 12, 20, 16, 4]
        return {"j3d": {name: (np.array(x)[order] / 1000).tolist() for name, x in joints.items()}}

    edit(person / "ROM01/camera_paras.json", camera_to_world_in_metres)
    edit(labels / "ROM01/joint.json", in_mano_order)
    (person / "ROM01/camera_paras.json").rename(person / "camera_params.json")
    for folder in (person, labels):
        (folder / "ROM01").rename(folder / "ROM01_Finger_Counting")
    person.rename(person.with_name("subject1_imu"))
    labels.parent.rename(published / "annotation")
    (take,) = open_takes([published], "train")
    assert (take.info.subject, take.info.gesture) == ("subject1", "ROM01_Finger_Counting")
    assert_same_hands(take, sessions[0])


def test_labels_that_do_not_project_onto_the_hand_are_refused(published):
    path = published / "annotations/subject1/ROM01/joint.json"
    joints = json.loads(path.read_text())
    path.write_text(
        json.dumps({"j3d": joints, "j2d": {"camera0": {k: [[5, 5]] * 21 for k in joints}}})
    )
    with pytest.raises(InputError, match="px from the 2D ones"):
        list(open_takes([published]))
    path.write_text(json.dumps({k: np.add(x, 125).tolist() for k, x in joints.items()}))
    with pytest.raises(InputError, match="camera0's frame"):
        list(open_takes([published]))


def test_a_camera_whose_extrinsic_fits_no_reading_is_left_out(published, caplog):
    def misplace(cameras):
        cameras["camera1"]["extrinsic"][0][3] += 400
        return cameras

    edit(published / "multidata/subject1/ROM01/camera_paras.json", misplace)
    assert next(open_takes([published])).cameras == ["camera0"]
    assert "left out" in caplog.text


@pytest.mark.parametrize("unit", ["m/s²", "g without gravity"])
def test_accelerations_are_read_in_their_unit(published, unit):
    expected = next(open_takes([published])).imu().accel

    def convert(records):
        for sensor in (x for record in records.values() for x in record["Frames_Data"]):
            accel = np.array([sensor[f"acc_{axis}"] for axis in "xyz"])
            up = Rotation.from_quat([sensor[f"q_{k}"] for k in "1230"]).as_matrix()[2]
            accel = accel * 9.80665 if unit == "m/s²" else accel - up
            sensor.update({f"acc_{axis}": value for axis, value in zip("xyz", accel)})
        return records

    edit(published / "multidata/subject1/ROM01/IMU.json", convert)
    np.testing.assert_allclose(next(open_takes([published])).imu().accel, expected, atol=1e-6)


def test_fits_of_mano_round_trip_through_mano_json_as_smplx_reads_it(tmp_path):
    smplx, torch = pytest.importorskip("smplx"), pytest.importorskip("torch")
    rng = np.random.default_rng(0)
    mano = write_mano(
        tmp_path,
        hands_components=rng.normal(0, 0.3, (45, 45)) + np.eye(45),
        hands_mean=rng.normal(0, 0.2, 45),
    )
    session, _ = simulated_session(tmp_path / "s", mano=mano, seconds=0.07)
    export([session.path], tmp_path / "set")
    (tmp_path / "set/export.json").unlink()
    labels = tmp_path / "set/annotations/subject1/ROM14"
    edit(labels / "joint.json", lambda joints: dict.fromkeys(joints, True))
    with pytest.raises(InputError, match="MANO files"):
        list(open_takes([tmp_path / "set"]))
    (take,) = open_takes([tmp_path / "set"], mano=mano)
    misses_m = np.linalg.norm(take.joints - in_first_camera(session, session.joints), axis=-1)
    assert misses_m[:, MANO_JOINTS].mean() < 0.004  # Ten coefficients only come near a person.

    row = np.array(json.loads((labels / "mano.json").read_text())["000001.jpg"])
    turn = Rotation.from_matrix([row[:3], row[3:6], np.cross(row[:3], row[3:6])]).as_rotvec()
    original = smplx.MANO(str(mano), use_pca=False, flat_hand_mean=False, num_pca_comps=45)
    theta = row[6:51] @ original.np_hand_components
    shift_m = in_first_camera(session, session.joints[1]).mean(axis=0) + 0.125 * (row[62:] + 1)
    values = (
        torch.tensor(x[None], dtype=torch.float32) for x in (row[51:61], turn, theta, shift_m)
    )
    np.testing.assert_allclose(take.vertices(1), original(*values).vertices.detach()[0], atol=1e-4)


def test_distortion_is_taken_out_of_exported_images(sessions, tmp_path):
    path = shutil.copytree(sessions[1].path, tmp_path / "s")

    def distort(info):
        info["rig"]["cameras"]["camera"]["intrinsics"]["distortion"] = [0.4, 0, 0, 0, 0]
        return info

    edit(path / "session.json", distort)
    export([path], tmp_path / "set")
    (frame,), (straight,) = Session(path).frames(0), next(open_takes([tmp_path / "set"])).frames(0)
    expected = cv2.undistort(frame.rgb, frame.K, frame.distortion).astype(int)
    assert np.abs(straight.rgb - expected).mean() < 2 < np.abs(frame.rgb - expected).mean()


def test_coco_keypoints(sessions, tmp_path):
    result = vihand(
        "export", sessions[0].path.parent, "--out", tmp_path, "--format", "coco", "--test", "Ann"
    )
    assert "test: 2 takes, 11 labelled frames" in result.output
    content = json.loads((tmp_path / "annotations/test.json").read_text())
    assert len(content["images"]) == len({x["id"] for x in content["annotations"]}) == 16
    image, annotation = content["images"][1], content["annotations"][1]
    assert cv2.imread(str(tmp_path / "images" / image["file_name"])).shape == (240, 320, 3)
    assert annotation["image_id"] == image["id"] and annotation["num_keypoints"] == 21
    points_px = np.reshape(annotation["keypoints"], (21, 3))[:, :2]
    np.testing.assert_allclose(points_px, sessions[0].labels.joints_px[0, 1], atol=0.01)
    corner, size = np.reshape(annotation["bbox"], (2, 2))
    assert ((points_px >= corner - 1) & (points_px <= corner + size + 1)).all()


def test_splits_keep_each_group_on_one_side(sessions, exported):
    assert split(sessions, "person", ["Ann"]) == ["test", "test", "train"]
    assert split(sessions, "gesture", ["ROM01"]) == ["test", "train", "test"]
    assert sorted(split(sessions, "session")) == ["test", "train", "train"]
    with pytest.raises(InputError, match="Unknown person to test on 'ann'"):
        split(sessions, "person", ["ann"])
    with pytest.raises(InputError, match="never overwritten"):
        export([sessions[0].path], exported)


@pytest.fixture
def lab(sessions, exported, tmp_path):
    """Takes, sessions, both kinds of export and a bundle, with two people whose names are alike."""
    from vihand.bags.writer import BagWriter
    from vihand.dataset.provenance import describe

    lab = tmp_path / "lab"
    shutil.copytree(sessions[0].path.parent, lab / "sessions")
    shutil.copytree(exported, lab / "set")
    export([lab / "sessions" / name for name in TAKES], lab / "coco", "coco", "gesture")
    sample = next(Simulation(Scenario(0.1)).imu_samples())
    for name, subject in {"first": "Ann", "Ann": "ann", "loose": "Ann"}.items():
        with BagWriter(lab / "takes" / name, details={"subject": subject}) as bag:
            bag.add_imu("right", sample)
    next((lab / "takes/loose").glob("*.mcap")).rename(lab / "takes/loose.mcap")
    shutil.rmtree(lab / "takes/loose")
    own = next((lab / "takes/first").glob("*.mcap"))
    shutil.copy(own, f"{own}.original")
    (lab / "takes/notes.txt").write_text("Keep this.")
    (lab / "model").mkdir()
    (lab / "model/bundle.json").write_text('{"format_version": 1}')
    for part, subject in {"student": "Ann", "glove_vifnet": 'x, subject "Ann'}.items():
        record = {"trained_on": [describe("session", "lab/sessions", subject)]}
        (lab / f"model/{part}.json").write_text(json.dumps(record))
    for name, subjects in {"pupil": ["Ann", "Bo"], "other": ["Bo"], "silent": None}.items():
        (lab / name).mkdir()
        (lab / name / "depth_v1.onnx").touch()
        if subjects:
            record = {"trained_on": [describe("session", "s", x) for x in subjects]}
            (lab / name / "depth_v1.json").write_text(json.dumps(record))
    return lab


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_withdrawal_lists_asks_and_removes_exactly_one_person(lab):
    before = files_in(lab)
    refused = vihand("withdraw", "Ann", lab, answer="n\n")
    assert refused.exit_code == 1 and files_in(lab) == before
    assert f"{lab / 'model'}: student\n" in refused.output and "  'ann'\n" in refused.output
    assert f"delete them:\n  {lab / 'pupil'}\nCheck" in refused.output
    assert f"{lab / 'silent'} does not say whom" in refused.output

    assert vihand("withdraw", "Ann", lab, answer="y\n").exit_code == 0
    after = files_in(lab)
    own = ("/ann_count/", "/ann_free/", "/subject1/", "/takes/first/", "/loose.mcap")
    assert before.keys() - after.keys() == {x for x in before if any(y in str(x) for y in own)}
    rewritten = {path.name for path in after if after[path] != before[path]}
    assert rewritten == {"export.json", "DATASHEET.md", "train.json", "test.json"}
    assert [take.info.subject for take in open_takes([lab / "set"])] == ["Ann a|"]
    left = json.loads((lab / "coco/annotations/train.json").read_text())
    assert [x["image_id"] for x in left["annotations"]] == [x["id"] for x in left["images"]]
    assert {x["file_name"][:8] for x in left["images"]} == {"subject2"}
    assert vihand("withdraw", "Ann", lab, "--yes").exit_code == 1


def test_withdrawal_spares_what_lies_inside_a_session_or_behind_a_link(lab, tmp_path):
    from vihand.dataset.withdrawal import Withdrawal

    (tmp_path / "shortcuts").mkdir()
    (tmp_path / "shortcuts/all").symlink_to(lab)
    found = Withdrawal.find("Ann", [tmp_path / "shortcuts"])
    assert not found.has_data and "is a link to" in found.unchecked[0]
    (lab / "takes/Ann").rename(lab / "sessions/ann_free/other")
    with pytest.raises(InputError, match="lies inside the session"):
        Withdrawal.find("Ann", [lab])
