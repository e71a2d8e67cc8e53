import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import psutil
import pytest
from annotation_takes import IN_PROCESS, copy_of_take, errors_mm, scenario

from vihand.annotation import annotator
from vihand.annotation.annotator import annotate
from vihand.bags.writer import BagWriter
from vihand.dataset import Session
from vihand.dataset.files import save_json
from vihand.errors import InputError
from vihand.rig.schema import Placement
from vihand.sim.simulation import Simulation


@pytest.fixture
def take(tmp_path_factory):
    return copy_of_take(tmp_path_factory)


def labelled(folder, simulation, **options):
    simulation.write_bag(folder / "bag")
    report = annotate(folder / "bag", folder / "session", settings=IN_PROCESS, **options)
    return report, errors_mm(folder / "bag", folder / "session")


def test_labels_lie_on_the_truth_with_one_set_of_bones(take):
    bag, path = take
    labels = Session(path).labels
    assert errors_mm(bag, path).mean() < 4
    assert (labels.stamp_ns == np.load(bag / "truth.npz")["stamp_ns"]).all()
    assert np.linalg.norm(labels.joints[:, 8] - labels.joints[:, 7], axis=1).std() < 1e-9
    assert (labels.view_count == 4).all() and (labels.confidence > 0.5).all()
    assert Session(path).labelling.imus_helped


def test_depth_alone_carries_a_gloved_left_hand(tmp_path):
    class Dark(Simulation):
        def frames_at(self, stamp_ns):
            return [replace(x, rgb=0 * x.rgb) for x in super().frames_at(stamp_ns)]

    take = Dark(scenario(seconds=0.2, cameras=5, gloved=True, side="left"))
    report, errors = labelled(tmp_path, take)
    assert errors.mean() < 5 and not report.problems


@pytest.mark.parametrize(("changes", "limit_mm"), [({"cameras": 1}, 10), ({"depth": False}, 10)])
def test_one_camera_or_no_depth_will_do(tmp_path, changes, limit_mm):
    report, errors = labelled(tmp_path, Simulation(scenario(seconds=0.2, **changes)))
    assert errors.mean() < limit_mm and not report.problems


def test_a_hidden_hand_gets_no_label_and_a_half_hidden_one_more_energy(tmp_path):
    class Screened(Simulation):
        def frames_at(self, stamp_ns):
            share = [0, 0, 0, 0.6, 1, 1, 0, 0, 0][self.frame_stamps_ns.tolist().index(stamp_ns)]
            self.scenario = replace(self.scenario, hidden_share=share)
            return super().frames_at(stamp_ns)

    _, errors = labelled(tmp_path, Screened(scenario(seconds=0.3)))
    assert np.flatnonzero(np.isnan(errors)).tolist() == [4, 5]
    assert np.nanargmax(Session(tmp_path / "session").labels.energy) == 3


def test_each_view_is_fitted_at_its_own_stamp(tmp_path):
    class Staggered(Simulation):
        """Runs at six times the speed, and all cameras but the first are 15 ms late."""

        def truth(self, stamps_ns):
            return super().truth(6 * (np.asarray(stamps_ns) - self.frame_stamps_ns[0]))

        def frames_at(self, stamp_ns):
            return super().frames_at(stamp_ns)[:1] + super().frames_at(stamp_ns + 15_000_000)[1:]

    take = Staggered(scenario())
    take.write_bag(tmp_path / "bag")
    annotate(tmp_path / "bag", tmp_path / "out", None, take.rig, replace(IN_PROCESS, imus=False))
    session = Session(tmp_path / "out")
    now_m, late_m = (take.truth(take.frame_stamps_ns + x).joints for x in (0, 15_000_000))
    ours_m = session.labels.joints
    assert np.abs(ours_m - now_m).mean() < 0.8 * np.abs(ours_m - late_m).mean()
    now_px, late_px = ([session.views["camera2"].pixels(x) for x in m] for m in (now_m, late_m))
    ours_px = session.labels.joints_px[:, 1]
    assert np.abs(ours_px - late_px).mean() < 0.8 * np.abs(ours_px - now_px).mean()
    assert not session.labelling.imus_helped


def test_a_bumped_camera_is_named_and_left_out(take):
    bag, path = take
    rig = Session(path).info.rig
    T = rig.cameras["camera3"].pose.T_world_camera
    T[:3, 3] += [0.012, -0.012, 0.0106]
    rig.cameras["camera3"].pose = Placement.from_transform(T)
    report = annotate(bag, path, rig=rig, settings=IN_PROCESS)
    assert list(report.bumped) == ["camera3"] and "camera3 was bumped" in report.problems[0]
    assert report.bumped["camera3"].shift_m == pytest.approx(0.02, abs=0.004)
    assert errors_mm(bag, path).mean() < 4
    assert np.isnan(Session(path).joints_px(0, "camera3")).all()


def test_annotating_again_keeps_corrections_and_can_reuse_a_shape(take, tmp_path_factory):
    (bag, path), (_, earlier) = take, copy_of_take(tmp_path_factory)
    Session(path).review(2, "reject")
    Session(path).review(3, "accept")
    annotate(bag, path, settings=replace(IN_PROCESS, shape_from=earlier))
    session, before = Session(path), Session(earlier)
    assert session.labelling.wearer_size == before.labelling.wearer_size
    assert not session.labels.labelled[2]
    assert (session.labels.joints[3] == before.labels.joints[3]).all()
    assert session.labelling != before.labelling and session.model_labels.labelled.all()


@pytest.mark.parametrize("scale", [1.02, 1.3])
def test_a_person_keeps_the_bones_of_their_session_beside_it(take, caplog, scale):
    bag, first = take
    known = Session(first).labelling
    known = known.of(known.wearer.scaled(scale), known.imus_helped, **known.settings)
    save_json(first / "labelling.json", known)
    with caplog.at_level("INFO"):
        annotate(bag, first.with_name("second"), settings=IN_PROCESS)
    second, same = Session(first.with_name("second")).labelling, scale < 1.1
    assert (second.wearer_size == known.wearer_size) == same
    assert ("are those of simulated_11 in session" if same else "keeps its own") in caplog.text


def test_a_killed_run_resumes_to_the_same_labels_and_leaves_no_worker(take, tmp_path, monkeypatch):
    script = (
        "from vihand.annotation import workers; workers.keep_libraries_on_one_thread()\n"
        "import sys, time; from vihand.annotation import annotator as a; a.CHUNK_FRAMES = 3\n"
        "def stall(stage, done, total):\n"
        "    if stage == 'Fitting' and done > 1:\n"
        "        print('torch' in sys.modules, flush=True); time.sleep(600)\n"
        "a.annotate(*sys.argv[1:], settings=a.Settings(workers=2), progress=stall)"
    )
    bag, out = take[0], tmp_path / "out"
    monkeypatch.setattr(annotator, "CHUNK_FRAMES", 3)
    with subprocess.Popen([sys.executable, "-c", script, bag, out], stdout=subprocess.PIPE) as run:
        try:
            assert run.stdout.readline() == b"False\n"
            workers = psutil.Process(run.pid).children()
            with pytest.raises(InputError, match="being annotated already"):
                annotate(bag, out)
        finally:
            run.kill()
    deadline_s = time.monotonic() + 60
    while any(x.is_running() and x.status() != psutil.STATUS_ZOMBIE for x in workers):
        assert time.monotonic() < deadline_s
        time.sleep(0.2)
    kept, *others = sorted((out / "labels").glob("0*.npz"))
    written_ns, before_m = kept.stat().st_mtime_ns, [np.load(x)["joints"] for x in others]
    for path in others:
        path.unlink()
    assert annotate(bag, out, settings=IN_PROCESS).labelled_count == 12
    assert kept.stat().st_mtime_ns == written_ns
    assert all(np.allclose(np.load(x)["joints"], m, atol=1e-6) for x, m in zip(others, before_m))


def test_a_dask_cluster_gives_the_same_labels(take, tmp_path):
    distributed = pytest.importorskip("distributed", reason='pip install ".[cluster]"')
    bag, local = take
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, local_directory=tmp_path, **options) as cluster:
        settings = annotator.Settings(scheduler=cluster.scheduler_address)
        annotate(bag, tmp_path / "out", settings=settings)
        assert cluster.scheduler.n_tasks > 2
    joints_m = Session(tmp_path / "out").labels.joints
    assert np.allclose(joints_m, Session(local).labels.joints, atol=1e-6)


def test_what_cannot_be_labelled_is_refused_before_anything_is_written(take, tmp_path):
    bag, path = take
    simulation = Simulation(scenario(seconds=0.03, seed=12, cameras=2))
    simulation.write_bag(tmp_path / "other")
    with BagWriter(tmp_path / "unplaced") as writer:
        for frame in next(simulation.frames()):
            writer.add_frame(frame)
    for source, changes, message in (
        (tmp_path / "unplaced", {}, "lacks its intrinsics or its pose"),
        (tmp_path / "other", {"shape_from": path}, "of the same person"),
        (bag, {"depth_model": tmp_path}, "depth_model folder"),
    ):
        with pytest.raises(InputError, match=message):
            annotate(source, tmp_path / "out", settings=replace(IN_PROCESS, **changes))
        assert not (tmp_path / "out").exists()


def test_the_node_labels_a_bag_and_ends_its_graph(take, vihand_process, tmp_path):
    bag, out = take[0], tmp_path / "out"
    graph = vihand_process("launch", "annotate", f"bag:={bag}", f"out:={out}", "imus:=false")
    assert graph.wait(600) == 0, graph.output
    assert "Labelled 12 of 12 frames, without the IMUs" in graph.output
    assert errors_mm(bag, out).mean() < 4
