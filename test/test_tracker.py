"""The public Tracker, with the shipped model, on simulated takes and real pictures."""

import subprocess
import sys
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from vihand import Frame, ImuSample, Tracker, VihandError, Wearer
from vihand.geometry.camera import assumed_intrinsics
from vihand.hand.skeleton import ANGLE_LIMITS_RAD, TIPS
from vihand.resources import DEMO_BAG, resource_path
from vihand.samples import SITES
from vihand.sim.simulation import Scenario, Simulation
from vihand.sim.stills import Backgrounds, draw_empty
from vihand.tracking.offline import track

K = assumed_intrinsics(640, 480)
BLANK = np.full((480, 640, 3), 110, np.uint8)
UPRIGHT, GRAVITY = (0, 0, 0, 1), (0, 0, 9.8)


@cache
def take(**settings):
    simulation = Simulation(Scenario(**{"seconds": 2, "seed": 11, "depth": False} | settings))
    return simulation, list(simulation.samples())


def run(tracker, samples, edit=lambda sample: sample):
    poses = []
    for sample in samples:
        if not isinstance(sample, ImuSample):
            poses.append(tracker.track(sample))
        elif sample := edit(sample):
            tracker.add_imu(sample)
    return poses


def errors_mm(simulation, poses, rooted=True):
    joints_m = np.array([pose.joints for pose in poses])
    misses_m = joints_m - simulation.truth([pose.stamp_ns for pose in poses]).joints
    return 1e3 * np.linalg.norm(misses_m - rooted * misses_m[:, 9:10], axis=-1).mean(axis=1)


def tracker_for(simulation):
    return Tracker(simulation.scenario.side, simulation.wearer, simulation.rig)


def turned(sample, rotvec):
    quat_xyzw = (Rotation.from_rotvec(rotvec) * Rotation.from_quat(sample.quat_xyzw)).as_quat()
    return replace(sample, quat_xyzw=quat_xyzw)


@pytest.mark.parametrize("settings", [{}, {"side": "left"}, {"gloved": False}], ids=str)
def test_fuses_a_take_in_the_rigs_frame(settings):
    simulation, samples = take(**settings)
    poses = run(tracker_for(simulation), samples)[5:]
    assert {(pose.state, pose.frame_id) for pose in poses} == {("fused", "world")}
    assert errors_mm(simulation, poses).mean() < 10
    assert errors_mm(simulation, poses, rooted=False).mean() < 30
    assert np.linalg.norm(poses[-1].vertices - poses[-1].joints[9], axis=1).max() < 0.16


@pytest.mark.parametrize("settings", [{"depth": True}, {"cameras": 3}], ids=str)
def test_depth_or_several_views_measure_the_hand(settings):
    simulation, samples = take(**settings)
    tracker = Tracker(rig=simulation.rig)
    poses = run(tracker, samples)[20:]
    assert errors_mm(simulation, poses, rooted=False).mean() < 10
    assert tracker.wearer.length_m == pytest.approx(simulation.wearer.length_m, rel=0.05)


@pytest.mark.parametrize(
    "sites", [(), ("wrist",), ("palm",), ("index",), ("thumb", "little")], ids=str
)
def test_any_subset_of_sensors_works(sites):
    simulation, samples = take()
    tracker = tracker_for(simulation)
    poses = run(tracker, samples, lambda sample: sample.site in sites and sample)[5:]
    assert errors_mm(simulation, poses).mean() < 18
    assert np.isfinite(tracker.pose_at(poses[-1].stamp_ns + 10_000_000).joints).all()


def test_sensors_may_each_count_their_heading_from_anywhere():
    simulation, samples = take()
    headings = {"thumb": 2.0, "index": -1.5, "ring": 3.0, "little": 1.2}
    poses = run(
        tracker_for(simulation), samples, lambda s: turned(s, (0, 0, headings.get(s.site, 0)))
    )
    assert errors_mm(simulation, poses[20:]).mean() < 12


def test_a_sensor_that_slips_is_not_followed():
    simulation, samples = take()
    slip_ns = simulation.frame_stamps_ns[15]

    def slipping(sample):
        slipped = sample.site == "index" and sample.stamp_ns > slip_ns
        return turned(sample, (0, 1.3, 0)) if slipped else sample

    assert errors_mm(simulation, run(tracker_for(simulation), samples, slipping)[40:]).mean() < 12


def test_a_glove_that_freezes_or_restarts_does_not_overrule_the_camera():
    simulation, samples = take()
    onset_ns, last = simulation.frame_stamps_ns[10], {}

    def freezing(sample):
        if sample.stamp_ns < onset_ns:
            last[sample.site] = sample
        return replace(last[sample.site], stamp_ns=sample.stamp_ns)

    def restarting(sample):
        since_ns = sample.stamp_ns - onset_ns
        return sample if since_ns < 0 else since_ns > 400_000_000 and turned(sample, (0, 0, 2))

    for fault in (freezing, restarting):
        assert errors_mm(simulation, run(tracker_for(simulation), samples, fault)[40:]).mean() < 12


def test_one_bad_stamp_loses_nothing():
    simulation, samples = take()
    tracker = tracker_for(simulation)
    seen = run(tracker, samples)[-1]
    tracker.add_imu(ImuSample("index", 0, UPRIGHT, GRAVITY))
    assert tracker.pose_at(seen.stamp_ns + 1).frame_id == "world"


def test_the_glove_carries_the_hand_between_frames_and_in_the_dark():
    simulation, samples = take()
    tracker, dark_ns, between, dark = (
        tracker_for(simulation),
        simulation.frame_stamps_ns[40],
        [],
        [],
    )
    for sample in samples:
        if isinstance(sample, ImuSample):
            tracker.add_imu(sample)
            if (
                sample.site == "little"
                and simulation.frame_stamps_ns[5] < sample.stamp_ns < dark_ns
            ):
                between.append(tracker.pose_at(sample.stamp_ns))
        elif sample[0].stamp_ns < dark_ns:
            seen = tracker.track(sample)
        else:
            dark.append(tracker.track(replace(sample[0], rgb=BLANK)))
    assert {pose.state for pose in between} == {"fused"}
    assert errors_mm(simulation, between).mean() < 10
    assert {(pose.state, pose.seen_ns) for pose in dark} == {("glove", seen.stamp_ns)}
    assert errors_mm(simulation, dark).mean() < 15
    assert dark[-1].joints[0] == pytest.approx(seen.joints[0])
    assert dark[-1].sigma_m[0] > 10 * seen.sigma_m[0]
    assert tracker.pose_at(dark[-1].stamp_ns + 10**9) is None


def test_dead_finger_sensors_do_not_become_an_average_hand():
    tracker, poses = Tracker(), []
    for step, sites in enumerate([SITES, SITES[:-1], SITES[:2]]):
        for site in sites:
            tracker.add_imu(ImuSample(site, step * 300_000_000, UPRIGHT, GRAVITY))
        poses.append(tracker.pose_at(step * 300_000_000))
    assert [pose is not None for pose in poses] == [True, True, False]


def test_fingers_without_sensors_stay_as_they_were_last_seen():
    simulation, samples = take()
    tracker = tracker_for(simulation)
    seen = run(tracker, samples, lambda sample: sample.site == "palm" and sample)[-1]
    last = next(s for s in samples[::-1] if getattr(s, "site", "") == "palm")
    for step in range(1, 400):
        tracker.add_imu(replace(last, stamp_ns=last.stamp_ns + step * 10_000_000))
    later = tracker.pose_at(last.stamp_ns + 3_990_000_000)
    assert later.angles_rad == pytest.approx(seen.angles_rad, abs=0.1)


def test_a_glove_alone_gives_poses_in_its_own_world():
    simulation, samples = take()
    tracker = tracker_for(simulation)
    run(tracker, [sample for sample in samples if isinstance(sample, ImuSample)])
    pose = tracker.pose_at(int(simulation.frame_stamps_ns[-1]))
    assert (pose.state, pose.frame_id, pose.seen_ns) == ("glove", "right_glove_world", None)
    assert pose.joints[0] == pytest.approx(0, abs=1e-6)
    R_world_glove = Rotation.from_euler("z", -simulation.glove.heading_rad)
    assert errors_mm(simulation, [replace(pose, joints=R_world_glove.apply(pose.joints))]) < 18
    assert (np.clip(pose.angles_rad, *ANGLE_LIMITS_RAD.T) == pose.angles_rad).all()


def test_asking_between_frames_changes_nothing_and_a_loop_starts_afresh():
    simulation, samples = take()
    tracker = tracker_for(simulation)
    first = run(tracker, samples)

    def asking(sample):
        if tracker.state == "fused":
            tracker.pose_at(sample.stamp_ns)
        return sample

    second = run(tracker, samples, asking)
    np.testing.assert_array_equal([p.joints for p in first[5:]], [p.joints for p in second[5:]])


def test_a_still_hand_stays_still():
    simulation, samples = take(gloved=False)
    frame, rng, tracker = (
        simulation.frames_at(samples[0].stamp_ns)[0],
        np.random.default_rng(0),
        Tracker(),
    )
    noisy = (np.clip(rng.normal(frame.rgb, 2), 0, 255).astype(np.uint8) for _ in range(45))
    poses = [tracker.track(Frame(i * 33_333_333, rgb, frame.K)) for i, rgb in enumerate(noisy)]
    tips_m = np.array([pose.joints[TIPS] for pose in poses[20:]])
    assert np.linalg.norm(tips_m.std(axis=0), axis=1).max() < 0.001


def test_two_trackers_keep_to_their_own_hands():
    takes = [take(gloved=False)[0], take(gloved=False, side="left")[0]]
    trackers = [Tracker("right"), Tracker("left")]
    for stamp_ns in takes[0].frame_stamps_ns[:20].tolist():
        halves = [each.frames_at(stamp_ns)[0].rgb[:, 140:500] for each in takes]
        frame = Frame(stamp_ns, np.hstack(halves), assumed_intrinsics(720, 480))
        right, left = (tracker.track(frame) for tracker in trackers)
    assert right.joints[9, 0] < 0 < left.joints[9, 0]


def test_a_glove_on_the_other_hand_is_not_followed():
    assert not track(resource_path(DEMO_BAG), "left").tracked.any()


@pytest.mark.parametrize("gloved", [False, True])
@pytest.mark.parametrize("absence", range(1, 5))
def test_a_far_hand_that_comes_back_is_found_within_five_frames(gloved, absence):
    simulation, tracker = take(gloved=gloved)[0], Tracker()
    far = BLANK.copy()
    far[120:360, 160:480] = simulation.frames_at(simulation.frame_stamps_ns[0])[0].rgb[::2, ::2]
    pictures = [BLANK] * absence + [far] * 5
    poses = [tracker.track(Frame(k * 33_000_000, rgb, K)) for k, rgb in enumerate(pictures)]
    assert not any(poses[:absence]) and poses[-1] is not None


def test_no_hand_gives_no_pose():
    rng, backgrounds, tracker = np.random.default_rng(7), Backgrounds(), Tracker()
    for rgb in [BLANK, 0 * BLANK, *(draw_empty(rng, (320, 240), backgrounds) for _ in range(20))]:
        tracker.reset()
        assert tracker.track(Frame(0, rgb, assumed_intrinsics(*rgb.shape[1::-1]))) is None
    assert tracker.pose_at(0) is None and tracker.state == "lost"


def test_real_pictures(data):
    folder = data / "graphcnn_real"
    labels, errors_m = dict(np.load(folder / "labels.npz")), []
    tracker = Tracker("left")
    for i in range(0, 292, 12):
        rgb = cv2.imread(str(folder / labels["files"][i]))[..., ::-1]
        poses = [tracker.track(Frame(10**8 * (i + k), rgb, labels["K"][i])) for k in range(2)]
        misses_m = poses[-1].joints - labels["joints"][i]
        errors_m.append(np.linalg.norm(misses_m - misses_m[9], axis=1).mean())
    assert np.mean(errors_m) < 0.0158  # MediaPipe's figure on the whole set


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Tracker("both"), "right, left"),
        (lambda: Tracker(model="nowhere"), "not a model bundle"),
        (lambda: Tracker(rig="nowhere.yaml"), "nowhere.yaml"),
        (lambda: Tracker(wearer=np.zeros((21, 3))), "vihand.Wearer"),
        (lambda: Tracker().track(BLANK), "vihand.Frame"),
        (lambda: Tracker().track([Frame(0, BLANK, K, camera=name) for name in "ab"]), "camera 'b'"),
        (lambda: Tracker().pose_at(1.5), "nanoseconds"),
        (lambda: ImuSample("pinky", 0, UPRIGHT, GRAVITY), "little"),
        (lambda: ImuSample("index", 0, (0, 0, 0, 0), GRAVITY), "zero"),
        (lambda: ImuSample("index", 0, UPRIGHT, (0, np.nan, 0)), "NaN"),
        (lambda: Frame(0, BLANK[..., 0], K), "shape"),
        (lambda: Frame(0, BLANK / 255, K), "uint8"),
        (lambda: Frame(0, BLANK, K.T), "intrinsic"),
        (lambda: Frame(0, BLANK, K, depth=np.zeros((2, 2))), "aligned"),
        (lambda: Wearer.from_joints(take()[0].truth([0]).joints * 1000), "metres"),
        (lambda: Wearer.from_joints(np.full((21, 3), np.nan)), "NaN"),
    ],
)
def test_bad_input_names_its_cause(make, cause):
    with pytest.raises(VihandError, match=cause):
        make()


def test_tracking_imports_neither_torch_nor_ros():
    code = "import sys, vihand; vihand.Tracker(); print({'torch', 'rclpy'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
