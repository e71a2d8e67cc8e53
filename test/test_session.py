import json
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import bag_samples
import numpy as np
import pytest
from simulated_sessions import SMALL, shots_of, simulated_info, simulated_session, true_labels

from vihand.annotation import annotator, jobs
from vihand.bags.reader import BagReader, Shot
from vihand.bags.repair import repair
from vihand.bags.writer import BagWriter
from vihand.dataset import Label, Labelling, Session, SessionInfo, SessionWriter
from vihand.dataset.info import take_digest
from vihand.errors import InputError
from vihand.geometry.camera import project
from vihand.geometry.transforms import apply
from vihand.rig.schema import Glove, Placement
from vihand.samples import ImuSample
from vihand.sim.simulation import Scenario, Simulation


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return simulated_session(tmp_path_factory.mktemp("made") / "session", cameras=2, seed=3)


@pytest.fixture
def copied(made, tmp_path):
    return Session(shutil.copytree(made[0].path, tmp_path / "session")), made[1]


def relabel(session, simulation, shift_m):
    writer = SessionWriter(session.path, session.info)
    writer.begin_labels(Labelling.of(simulation.wearer, False, shift_m=shift_m))
    for chunk in writer.unlabelled_chunks():
        labels = true_labels(simulation, session.recording(chunk).stamp_ns)
        writer.write_labels(chunk, [replace(x, joints_m=x.joints_m + shift_m) for x in labels])
    writer.finish()
    return Session(session.path)


def test_labels_load_with_numpy_alone(made):
    session, simulation = made
    with np.load(session.path / "labels.npz") as labels:
        np.testing.assert_array_equal(labels["stamp_ns"], simulation.frame_stamps_ns)
        np.testing.assert_array_equal(labels["joints"], simulation.truth(labels["stamp_ns"]).joints)
        view = simulation.views["camera2"]
        expected_px = project(apply(view.T_camera_world, labels["joints"][7]), view.K)
        np.testing.assert_allclose(labels["joints_px"][7, 1], expected_px, atol=1e-3)
    stated = json.loads((session.path / "session.json").read_text())
    assert stated["version"] == 1 and len(stated["conventions"]["joint_names"]) == 21


def test_the_stream_comes_back_with_exact_depth_and_imu_samples(made):
    session, simulation = made
    original, stored = list(shots_of(simulation)), list(session.shots())
    assert [type(x) for x in stored] == [type(x) for x in original]
    for a, b in zip(original, stored):
        assert a.stamp_ns == b.stamp_ns
        if isinstance(a, ImuSample):
            np.testing.assert_allclose(
                np.r_[a.quat_xyzw, a.accel, a.gyro], np.r_[b.quat_xyzw, b.accel, b.gyro]
            )
    (frame,) = session.frames(7, ["camera2"])
    rendered = simulation.frames_at(frame.stamp_ns)[1]
    np.testing.assert_array_equal(frame.depth, rendered.depth)
    assert np.abs(frame.rgb.astype(int) - rendered.rgb).mean() < 3


def test_masks_and_boxes_lie_on_the_hand_that_depth_shows(made):
    session, _ = made
    mask, (frame,) = session.mask(4, "camera"), session.frames(4, ["camera"])
    hand_m = apply(session.views["camera"].T_camera_world, session.joints[4])[:, 2].mean()
    depths_m = frame.depth[mask & (frame.depth > 0)] / 1000
    assert np.mean(np.abs(depths_m - hand_m) < 0.1) > 0.9
    rows, columns = np.nonzero(mask)
    extent = columns.min(), rows.min(), columns.max(), rows.max()
    np.testing.assert_allclose(session.labels.boxes_px[4, 0], extent, atol=1.5)


def test_what_hides_the_hand_is_not_in_its_mask(tmp_path):
    open_view, hidden = (
        simulated_session(tmp_path / str(share), seconds=0.03, gloved=False, hidden_share=share)[0]
        for share in (0.0, 0.5)
    )
    assert 0.3 < hidden.mask(0, "camera").sum() / open_view.mask(0, "camera").sum() < 0.7


def test_corrections_outrank_labels_and_outlast_annotating_again(copied):
    session, simulation = copied
    before_m = session.joints.copy()
    session.review(1, "accept")
    session.review(2, "correct", "test", Label.from_joints(before_m[2] + 0.01, "right"))
    session.review(3, "reject")
    again = relabel(session, simulation, 0.05)
    np.testing.assert_allclose(
        again.joints[:3] - before_m[:3],
        np.ones((3, 21, 3)) * [[[0.05]], [[0]], [[0.01]]],
        atol=1e-9,
    )
    assert np.flatnonzero(~again.labelled).tolist() == [3]
    assert np.flatnonzero(again.kept_for_testing).tolist() == [2]
    assert np.linalg.norm(again.vertices(2).mean(0) - again.joints[2].mean(0)) < 0.03
    again.undo_review(3)
    assert Session(again.path).labelled.all()


def test_what_would_make_corrections_wrong_is_refused(copied):
    session, simulation = copied
    session.review(1, "accept")
    moved, renamed, harmless = (session.info.model_copy(deep=True) for _ in range(3))
    moved.rig.cameras["camera2"].pose = Placement.from_transform(np.eye(4))
    renamed.rig.world_frame = "table"
    for info in (moved, renamed):
        with pytest.raises(InputError, match=r"camera poses.*another --out"):
            SessionWriter(session.path, info)
    assert Session(session.path).labelled.all()
    earlier, harmless.rig.calibrated = session.labelling, {"glove": "today"}
    writer = SessionWriter(session.path, harmless)
    for changes in ({"imus_helped": True}, {"hand_model": "mano"}):
        with pytest.raises(InputError, match=r"has corrections.*another --out"):
            writer.begin_labels(earlier.model_copy(update=changes))
    assert relabel(Session(session.path), simulation, 0.05).labelled.all()


def test_a_stopped_refit_leaves_the_old_labels_and_resumes(copied):
    session, simulation = copied
    joints_m, vertices_m = session.joints, session.vertices(0)
    writer = SessionWriter(session.path, session.info)
    writer.begin_labels(Labelling.of(simulation.wearer, False, shift_m=0.05))
    writer.write_labels(0, [None] * 5)
    stopped = Session(session.path)
    assert stopped.labelling.settings == {}
    assert (stopped.joints == joints_m).all() and (stopped.vertices(0) == vertices_m).all()
    assert relabel(stopped, simulation, 0.05).labelled.tolist() == [False] * 5 + [True] * 7
    assert not (session.path / "next").exists()


def test_a_kill_while_new_labels_move_in_mixes_none(copied, monkeypatch):
    session, simulation = copied
    joints_m, vertices_m, move = session.joints, session.vertices(0), Path.replace

    def move_or_die(path, target):
        if target == session.path / "labels/000001.npz":
            raise KeyboardInterrupt
        return move(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", move_or_die)
        relabel(session, simulation, 0.05)
    for _ in ("as it was left", "once a writer has tidied up"):
        found = Session(session.path)
        assert found.labelling.settings == {"shift_m": 0.05}
        np.testing.assert_allclose(found.joints, joints_m + 0.05)
        np.testing.assert_allclose(found.vertices(0), vertices_m + 0.05, atol=1e-5)
        assert not SessionWriter(session.path, session.info).unlabelled_chunks()


def test_a_repaired_take_is_the_same_take(tmp_path):
    def digest(name):
        with BagReader(tmp_path / name) as bag:
            return take_digest(bag)

    for name, start_ms in (("bag", 0), ("other", 1)):
        with BagWriter(tmp_path / name) as writer:
            for k in range(4):
                writer.add_frame(bag_samples.frame(start_ms + 33 * k))
    (path,) = (tmp_path / "bag").glob("*.mcap")
    path.write_bytes(path.read_bytes()[:-20])
    before = digest("bag")
    assert repair(tmp_path / "bag").changed
    assert digest("bag") == before != digest("other")


def test_a_rigs_wearer_is_only_where_measuring_starts(copied, monkeypatch):
    session, simulation = copied
    info, asked = session.info.model_copy(deep=True), []
    info.rig.wearer = session.labelling.wearer_size
    SessionWriter(session.path, info)

    def measure(labelling, side, moments, bones=None):
        asked.append((labelling.wearer_size, bones))
        return simulation.wearer, [0.0]

    monkeypatch.setattr(jobs, "look_at", lambda *_: [SimpleNamespace(stamp_ns=0)])
    monkeypatch.setattr(jobs, "measure", measure)
    setup = jobs.Setup(session.path, None, session.path, "")
    start = annotator._start(info, setup, annotator.Settings(), None)
    with ThreadPoolExecutor(1) as workers:
        annotator._measured(setup, start, workers, annotator.quiet)
    assert asked == [(info.rig.wearer, None)]


def test_a_run_that_is_cut_short_resumes_in_any_order(tmp_path):
    simulation = Simulation(Scenario(**SMALL))
    info, items = simulated_info(simulation), list(shots_of(simulation))
    assert list(islice(SessionWriter(tmp_path / "s", info).record(items), 1)) == [0]
    written_ns = (tmp_path / "s/recording/000000.npz").stat().st_mtime_ns
    writer = SessionWriter(tmp_path / "s", info)
    assert list(writer.record(items)) == [0, 1, 2]
    assert (tmp_path / "s/recording/000000.npz").stat().st_mtime_ns == written_ns

    labelling = Labelling.of(simulation.wearer, imus_helped=True, window=(1, 2))
    writer.begin_labels(labelling)
    pickle.loads(pickle.dumps(writer)).write_labels(2, [None, None])
    with pytest.raises(InputError, match="resume"):
        Session(writer.path).labels  # noqa: B018
    writer = SessionWriter(tmp_path / "s", info)
    writer.begin_labels(labelling)
    assert writer.unlabelled_chunks() == [0, 1]
    for chunk in (1, 0):
        writer.write_labels(
            chunk, true_labels(simulation, simulation.frame_stamps_ns[5 * chunk :][:5])
        )
    writer.finish()
    assert Session(writer.path).labelled.tolist() == [True] * 10 + [False] * 2


def test_nothing_else_is_written_over(copied, tmp_path):
    session, _ = copied
    with pytest.raises(InputError, match="another take"):
        SessionWriter(session.path, session.info.model_copy(update={"source_digest": "other"}))
    with pytest.raises(InputError, match="is no session"):
        SessionWriter(tmp_path, session.info)
    assert Session(session.path).labelled.all()


def test_a_newer_or_damaged_session_gets_a_message(copied):
    session, _ = copied
    (session.path / "labels.npz").write_bytes(b"PK\3\4 cut")
    with pytest.raises(InputError, match=r"Cannot read .*labels\.npz"):
        Session(session.path).labels  # noqa: B018
    path = session.path / "session.json"
    path.write_text(path.read_text().replace('"version": 1', '"version": 2', 1))
    with pytest.raises(InputError, match="Upgrade vihand"):
        Session(session.path)


def test_a_bag_describes_its_session(tmp_path):
    Simulation(Scenario(**SMALL | {"seconds": 0.1, "seed": 8})).write_bag(tmp_path / "bag")
    with BagReader(tmp_path / "bag") as bag:
        writer = SessionWriter(tmp_path / "s", SessionInfo.of_bag(bag, "right"))
        list(writer.record(bag.shots("right")))
    session = Session(tmp_path / "s")
    assert (session.info.subject, session.info.world_frame, len(session)) == (
        "simulated_8",
        "world",
        3,
    )


def test_glove_windows_are_what_the_tracker_would_have_had(made):
    from vihand.dataset.glove_log import GloveLog
    from vihand.tracking.glove import GloveHistory

    session, _ = made
    glove = Glove(
        driver="none",
        sites={"index": "ring", "ring": "index"},
        mounting_xyzw={"palm": (0.5, 0.5, 0.5, 0.5)},
        clock_offset_s=0.04,
    )
    history, stamp_ns = GloveHistory(glove, 4), int(session.stamp_ns[9])
    for sample in session.imu().samples():
        history.add(sample)
    log, moment = GloveLog(session.imu(), glove), history.at(stamp_ns)
    np.testing.assert_allclose(log.window(stamp_ns, 4).accel, moment.accel, atol=1e-9)
    np.testing.assert_allclose(
        log.window(stamp_ns, 4).R_glove_sensor, moment.R_glove_sensor, atol=0.03
    )
    assert not log.window(int(session.stamp_ns[0]), 4).present.any()


def test_torch_batches_hold_labels_that_project_onto_their_pixels(copied):
    torch = pytest.importorskip("torch")
    from vihand.dataset.torch_dataset import HandDataset

    session, _ = copied
    session.review(0, "accept", "test")
    assert (len(HandDataset(session.path)), len(HandDataset(session.path, split="train"))) == (
        24,
        22,
    )
    batch = next(iter(torch.utils.data.DataLoader(HandDataset(session.path), batch_size=4)))
    scaled = batch["joints_m"] @ batch["K"].transpose(1, 2)
    np.testing.assert_allclose(scaled[..., :2] / scaled[..., 2:], batch["joints_px"], atol=0.01)
    assert batch["rgb"].shape == (4, 240, 320, 3) and batch["imu_rotations"].shape[1:3] == (7, 11)


def test_a_session_is_footage_for_the_tracker(made):
    from vihand.tracking.footage import open_footage

    session, _ = made
    with open_footage(session.path) as footage:
        items = list(footage.stream)
    shots = [item for item in items if isinstance(item, Shot)]
    assert [shot.stamp_ns for shot in shots] == session.stamp_ns.tolist()
    assert len(items) - len(shots) == len(session.imu()) and len(shots[0].frames) == 2
    assert footage.rig.world_frame == "world"
