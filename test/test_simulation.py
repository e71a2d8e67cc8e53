from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

from vihand.bags.reader import BagReader
from vihand.cli.main import build_app
from vihand.errors import InputError
from vihand.geometry.camera import project
from vihand.geometry.transforms import apply, inverse
from vihand.hand.skeleton import ANGLE_LIMITS_RAD, SITE_JOINTS, TIPS, wrist_rotation
from vihand.samples import Frame
from vihand.sim.gestures import GESTURES
from vihand.sim.imu import ImuFaults
from vihand.sim.simulation import START_NS, Scenario, Simulation

IDEAL = ImuFaults(drift_deg_min=0, mounting_deg=0, clock_skew_ppm=0, noise=0)
DEMO = Path(__file__).parents[1] / "rosbags" / "demo"


def readings(simulation, site):
    samples = [sample for sample in simulation.imu_samples() if sample.site == site]
    names = "stamp_ns", "quat_xyzw", "accel", "gyro"
    stamps_ns, quats, accel, gyro = (np.array([getattr(s, n) for s in samples]) for n in names)
    return stamps_ns, Rotation.from_quat(quats), accel, gyro


def errors(simulation, site, late_ns=0):
    """What turns the true orientation into the reported one, in the cameras' world."""
    stamps_ns, reported, _, _ = readings(simulation, site)
    true = simulation.truth(stamps_ns - late_ns).rotations[:, SITE_JOINTS[site]]
    to_world = Rotation.from_euler("z", -simulation.glove.heading_rad)
    return to_world * reported * Rotation.from_matrix(true).inv()


@pytest.mark.parametrize("gesture", GESTURES)
def test_every_gesture_moves_within_limits_and_loops(gesture):
    simulation = Simulation(Scenario(gesture=gesture))
    truth = simulation.truth(START_NS + np.arange(-1, 601) * 10**7)
    lower, upper = ANGLE_LIMITS_RAD.T
    assert ((truth.angles_rad > lower - 0.01) & (truth.angles_rad < upper + 0.01)).all()
    assert np.ptp(truth.angles_rad, axis=0).max() > 0.4
    np.testing.assert_allclose(truth.joints[:2], truth.joints[-2:], atol=1e-9)
    assert np.linalg.norm(np.diff(truth.joints, axis=0), axis=-1).max() < 0.015


@pytest.mark.parametrize("side", ["right", "left"])
def test_ideal_imus_agree_with_the_truth(side):
    simulation = Simulation(Scenario(seconds=4, side=side, imu=IDEAL))
    for site in SITE_JOINTS:
        assert errors(simulation, site).magnitude().max() < 1e-6
    stamps_ns, reported, accel, gyro = readings(simulation, "index")
    truth = simulation.truth(stamps_ns)
    np.testing.assert_allclose(wrist_rotation(truth.joints, side), truth.rotations[:, 0], atol=1e-6)

    integrated = reported[0]
    for rate in (gyro[:-1] + gyro[1:]) / 2:
        integrated *= Rotation.from_rotvec(rate * 0.01)
    assert np.degrees((integrated.inv() * reported[-1]).magnitude()) < 1
    # The sensor lies near the tip, so its acceleration integrates to about the tip's velocity.
    rise_m_s = np.cumsum(reported.apply(accel)[:, 2] - 9.80665) * 0.01
    assert np.corrcoef(rise_m_s[:-1], np.diff(truth.joints[:, 8, 2]))[0, 1] > 0.95


def test_imu_faults_are_as_asked():
    def simulate(**faults):
        return Simulation(Scenario(seconds=2, imu=replace(IDEAL, **faults)))

    drift_deg = errors(simulate(drift_deg_min=60), "ring").as_rotvec(degrees=True)[-1]
    np.testing.assert_allclose(np.abs(drift_deg), (0, 0, 1.99), atol=1e-6)
    assert errors(simulate(clock_offset_ms=40), "ring", 40_000_000).magnitude().max() < 1e-6
    skewed = simulate(clock_skew_ppm=10_000)
    late_ns = np.round(np.arange(200) * 1e7 * (1 - 1 / 1.01)).astype(int)
    assert errors(skewed, "ring", late_ns).magnitude().max() < 1e-6
    mounted = errors(simulate(mounting_deg=10), "ring").magnitude()
    assert mounted.min() > 0.03 and np.ptp(mounted) < 1e-6
    assert 0.002 < errors(simulate(noise=1), "ring").magnitude().mean() < 0.1


def test_the_board_hides_the_share_asked_for():
    def hand_pixels(share):
        simulation = Simulation(Scenario(gloved=False, hidden_share=share, width_px=320))
        return simulation.frames_at(START_NS)[0], simulation

    (clear, simulation), (half, _), (full, _) = map(hand_pixels, (0, 0.5, 1))
    T_world_camera = simulation.rig.cameras["camera"].pose.T_world_camera
    rows, columns = np.indices(clear.depth.shape)
    points_m = np.dstack([columns, rows, 0 * rows + 1]) @ np.linalg.inv(clear.K).T
    points_m = apply(T_world_camera, points_m * clear.depth[..., None] / 1000)
    truth = simulation.truth([START_NS])
    local_m = (points_m - truth.joints[0, 0]) @ truth.rotations[0, 0]
    hand = (local_m[..., 1] > -0.015) & (np.linalg.norm(local_m, axis=-1) < 0.22)
    assert (half.depth != clear.depth)[hand].mean() == pytest.approx(0.5, abs=0.06)
    assert (full.depth != clear.depth)[hand].mean() > 0.95


@pytest.mark.parametrize("side", ["right", "left"])
def test_the_command_writes_a_bag_whose_depth_shows_its_truth(tmp_path, side):
    bag = tmp_path / "take"
    arguments = f"--seconds 0.1 --cameras 5 --seed 3 --bare --side {side} --out".split()
    assert not CliRunner().invoke(build_app(), ["simulate", *arguments, str(bag)]).exit_code
    with AnyReader([bag]) as reader:
        counts = {connection.topic: connection.msgcount for connection in reader.connections}
    assert counts["/tf_static"] == 1 and counts[f"/glove/{side}/wrist/imu"] == 10
    assert counts["/camera5/aligned_depth_to_color/image_raw"] == 3 and len(counts) == 23

    truth, reader = np.load(bag / "truth.npz"), BagReader(bag)
    assert reader.rig().world_frame == "world"
    assert list(reader.rig().cameras)[:2] == ["camera", "camera2"]
    for frame in (sample for sample in reader.samples(side) if isinstance(sample, Frame)):
        T_camera_world = inverse(reader.rig().cameras[frame.camera].pose.T_world_camera)
        joints_m = apply(T_camera_world, truth["joints"][truth["stamp_ns"] == frame.stamp_ns][0])
        columns, rows = project(joints_m, frame.K).round().astype(int).T
        measured_m = frame.depth[rows, columns] / 1000
        under_skin_m = (joints_m[:, 2] - measured_m)[measured_m > 0]
        assert len(under_skin_m) > 14 and (under_skin_m < -0.002).sum() <= 1
        assert under_skin_m.min() > -0.0045  # A tip 2 mm deep, less three sigmas of depth noise
        assert np.quantile(under_skin_m, 0.2) < 0.02


@pytest.mark.parametrize(
    "settings",
    [{"seconds": float("nan")}, {"cameras": 6}, {"seed": -1}, {"side": "both"}, {"gesture": "x"}],
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        Scenario(**settings)


def test_the_demo_bag_is_small_and_loops():
    assert sum(path.stat().st_size for path in DEMO.iterdir()) < 5e6
    tips_m = np.load(DEMO / "truth.npz")["joints"][:, TIPS]
    steps_m = np.linalg.norm(tips_m - np.roll(tips_m, 1, axis=0), axis=-1).max(axis=1)
    assert len(steps_m) == 180 and steps_m[0] < steps_m[1:].max() / 2
