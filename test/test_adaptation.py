import json
import subprocess
import sys

import cv2
import numpy as np
import pytest

pytest.importorskip("torch", reason='needs pip install ".[train]"')

import torch

from vihand.adaptation import consistency
from vihand.adaptation.circles import Circles, rendered
from vihand.adaptation.clips import Clip, Moment, Picture, pictures_of, read_clip, read_clips, split
from vihand.adaptation.clock import Clock
from vihand.adaptation.comparison import Comparison, Trial
from vihand.adaptation.correction import correct
from vihand.adaptation.estimates import apart, reframed
from vihand.adaptation.registration import registered
from vihand.adaptation.run import Adaptation, adapt
from vihand.dataset.provenance import names_subject
from vihand.dataset.withdrawal import Withdrawal
from vihand.errors import InputError
from vihand.geometry.camera import project
from vihand.geometry.transforms import apply
from vihand.hand.model import load_hand_model
from vihand.hand.skeleton import PARENTS
from vihand.resources import DEMO_BAG, resource_path
from vihand.samples import Frame
from vihand.sim.simulation import Scenario, Simulation
from vihand.tracking.offline import track
from vihand.training.examples import landmarks_of
from vihand.training.recorded import crop_frame
from vihand.vifnet.bundle import Bundle
from vihand.vifnet.crop import Region, region_around
from vihand.vifnet.runtime import Estimate

REST_M = load_hand_model().rest_joints_m


def bones(points):
    return np.linalg.norm(points[..., 1:, :] - points[..., PARENTS[1:], :], axis=-1)


def write_pictures(folder, images):
    folder.mkdir()
    for k, rgb in enumerate(images):
        cv2.imwrite(str(folder / f"{k}.png"), rgb[..., ::-1])
    return folder


def test_registration_leaves_a_true_hand_alone_and_gives_any_pose_its_proportions():
    assert registered(3 * REST_M + 1) == pytest.approx(3 * REST_M + 1)
    noisy = REST_M + np.random.default_rng(0).normal(0, 0.005, (50, 21, 3))
    fixed = registered(noisy)
    assert np.ptp(bones(fixed) / bones(REST_M), axis=1).max() < 1e-9
    assert np.abs(fixed - REST_M).mean() < np.abs(noisy - REST_M).mean() * 1.15


def test_a_bone_aims_from_its_corrected_parent_so_one_error_does_not_reach_the_tip():
    wrong = REST_M.copy()
    wrong[6] += (0, 0, 0.015)
    errors_m = np.linalg.norm(registered(wrong) - REST_M, axis=1)
    assert errors_m[8] < 0.4 * errors_m[6]


def test_the_circles_learn_a_hands_width_and_pull_a_pose_onto_its_mask():
    torch.manual_seed(0)
    pose = np.c_[(REST_M - REST_M.mean(0))[:, :2] * 8, np.zeros(21)]
    ends = ((pose[:, :2] + 1) * 100).astype(np.int32)
    lines = list(np.stack([ends[1:], ends[PARENTS[1:]]], 1))
    mask = torch.tensor(cv2.polylines(np.zeros((200, 200), np.uint8), lines, False, 1, 26)).float()
    poses = torch.tensor(pose).float() + 0.004 * torch.randn(30, 21, 3)
    circles = Circles()
    assert circles.centres.shape == (55, 21) and not (circles.centres[:, 4::4] == 1).any()
    circles.learn(poses, mask.expand(30, -1, -1), lambda: False)
    assert rendered(circles(poses[:1])).mean().item() == pytest.approx(mask.mean(), rel=0.1)

    shift = torch.tensor([0.08, -0.06, 0], requires_grad=True)
    logits = (20 * mask - 10)[None].requires_grad_()
    out = {"landmarks": poses[:1] + shift, "mask_logits": logits}
    circles.cross_modal_consistency(out, {"verdicts": torch.ones(1, 3)}).backward()
    assert (shift.grad[:2] * shift[:2] > 0).all() and logits.grad is None


def test_view_consistency_is_zero_just_when_both_crops_show_the_same_hand():
    regions = Region(100, 120, 200, 0.3), Region(108, 115, 230, 0.5)
    first = Estimate(regions[0], (REST_M - REST_M.mean(0)) * 8, np.ones(21), 0, np.eye(3), 1, 0, 0)
    blob = cv2.GaussianBlur(cv2.circle(np.zeros((240, 240)), (120, 100), 35, 1, -1), (0, 0), 6)
    grid = (np.indices((40, 40))[::-1].reshape(2, -1).T + 0.5) / 20 - 1
    points_px = [
        cv2.transform(grid[None], x.to_image())[0].astype(int).clip(0, 239) for x in regions
    ]
    a, b = (np.vstack([region.to_image(), (0, 0, 1)]) for region in regions)
    labels = {"from_previous": torch.tensor(np.array([a[:2] * np.nan, (np.linalg.inv(b) @ a)[:2]]))}
    out = {
        "landmarks": torch.tensor(
            np.array([first.landmarks, reframed(first, regions[1]).landmarks])
        ),
        "mask_logits": torch.tensor(np.array([blob[p[:, 1], p[:, 0]] for p in points_px]))
        .view(2, 40, 40)
        .logit(1e-4),
    }
    assert consistency.view_consistency(out, labels) < 0.004
    out["landmarks"][1] = out["landmarks"][0]
    assert consistency.view_consistency(out, labels) > 0.05


def exactly_labelled(side, cameras):
    scene = Simulation(Scenario(0.4, seed=3, cameras=cameras, side=side))
    clip, stamps_ns = Clip(None, None, scene.rig, side), scene.frame_stamps_ns.tolist()
    for stamp_ns, joints_m, rotations, angles_rad, _ in zip(stamps_ns, *scene.truth(stamps_ns)):
        clip.moments.append(Moment([], None))
        for name, view in scene.views.items():
            frame = Frame(stamp_ns, np.zeros((480, 640, 3), np.uint8), view.K, camera=name)
            seen_m = apply(view.T_camera_world, joints_m)
            region = region_around(points_px := project(seen_m, view.K))
            R = crop_frame(region, frame)[0]
            landmarks = landmarks_of(region.to_crop(points_px), seen_m @ R.T)
            R = R @ view.T_camera_world[:3, :3] @ rotations[0]
            label = Estimate(region, landmarks, np.full(21, 0.04), angles_rad, R, 1, 1, 0)
            clip.moments[-1].pictures.append(Picture(frame, label, label, 0.05))
    return clip


def test_neighbouring_pictures_correct_a_finger_that_jumps():
    clip = exactly_labelled("left", cameras=1)
    (picture,) = clip.moments[6].pictures
    truth, jump = picture.label, np.zeros((21, 3))
    jump[6:9, 0] = 0.15, 0.25, 0.35
    picture.label = picture.seen = truth._replace(landmarks=truth.landmarks + jump)
    correct(clip, Bundle(), "glove")
    assert apart(truth, picture.label)[6:9].mean() < 0.1


def test_other_views_label_a_picture_in_which_no_hand_was_found():
    clip = exactly_labelled("right", cameras=3)
    truths = [picture.label for picture in clip.strips()[2]]
    for picture in clip.strips()[2]:
        picture.label, picture.seen, picture.score = None, None, np.inf
    correct(clip, Bundle(), "glove")
    for truth, picture in zip(truths, clip.strips()[2]):
        assert apart(truth, picture.label).mean() < 0.06 and picture.score == 0.05


def test_long_footage_is_sampled_from_end_to_end_and_split_without_overlap(tmp_path):
    folder = write_pictures(
        tmp_path / "long", (np.full((16, 16, 3), k // 2, np.uint8) for k in range(500))
    )
    clip = read_clip(folder, None, None, 60, lambda: False)
    shades = [picture.frame.rgb[0, 0, 0] for picture in pictures_of([clip])]
    assert len(shades) == 60 and shades[0] == 0 and shades[-1] > 220 and clip.side is None
    learned, aside = (set(pictures_of(part)) for part in split([clip]))
    assert len(learned) == 50 and len(aside) == 10 and not learned & aside
    short = write_pictures(tmp_path / "short", [np.zeros((16, 16, 3), np.uint8)] * 20)
    assert len(pictures_of(read_clips([short] * 20, None, None, Clock(1)))) == 110


def trial(instability, shift=0.0, false_hands=0):
    hand = Estimate(Region(shift * 50, 0, 100, 0), REST_M * 8, np.ones(21), 0, np.eye(3), 1, 0, 0)
    instabilities = np.r_[np.full(10, 0.01), np.full(10, instability)]
    return Trial([hand if x < np.inf else None for x in instabilities], instabilities, false_hands)


@pytest.mark.parametrize(
    ("old", "new", "objection"),
    [
        (trial(np.inf), trial(0.02), None),
        (trial(0.06), trial(0.02), None),
        (trial(0.012), trial(0.005), "already"),
        (trial(0.06), trial(np.inf), "no steadier"),
        (trial(0.06), trial(0.01, shift=0.3), "contradicts"),
        (trial(0.06), trial(0.01, false_hands=5), "where there are none"),
    ],
)
def test_a_new_model_is_kept_only_if_it_is_better(old, new, objection):
    found = Comparison([], old, new).objection
    assert found is None if objection is None else objection in found


@pytest.mark.parametrize(("count", "message"), [(20, "too short"), (50, "None of 40 pictures")])
def test_useless_footage_is_refused_and_nothing_is_left_behind(tmp_path, count, message):
    folder = write_pictures(tmp_path / "wall", [np.full((90, 160, 3), 140, np.uint8)] * count)
    with pytest.raises(InputError, match=message):
        adapt([folder], tmp_path / "bundle", Clock(1), Bundle())
    assert list(tmp_path.iterdir()) == [folder]


def test_with_no_time_to_train_the_bundle_holds_the_old_weights_and_says_so(tmp_path):
    command = [
        sys.executable,
        "-m",
        "vihand",
        "adapt",
        resource_path(DEMO_BAG),
        "--minutes",
        "0.01",
    ]
    command += ["--out", out := tmp_path / "my model é"]
    assert (
        "old weights" in subprocess.run(command, capture_output=True, text=True, check=True).stdout
    )
    for part in Bundle().parts:
        assert (
            Bundle(out).path(part, ".onnx").read_bytes()
            == Bundle().path(part, ".onnx").read_bytes()
        )
    assert json.loads((out / "report.json").read_text())["improved"] is False
    assert cv2.imread(str(out / "before_after.png")).std() > 10
    (subject,) = Withdrawal.find("nobody", [resource_path(DEMO_BAG)]).other_subjects
    assert Withdrawal.find(subject, [tmp_path]).pictures == [out / "before_after.png"]
    again = subprocess.run(command, capture_output=True, text=True)
    assert again.returncode and "never overwritten" in again.stderr


def test_adapting_changes_one_expert_which_still_tracks_and_names_its_subject(tmp_path):
    bag = tmp_path / "take"
    Simulation(Scenario(1.7, 5, side="left", width_px=320, height_px=240)).write_bag(bag)
    ticks = iter(np.arange(0, 1e4, 1.0).tolist())  # So that the steps are few on any machine
    clock = Clock(0.4, lambda: next(ticks))
    run = Adaptation([bag], clock, Bundle(), tmp_path)
    bundle = run.learn(clock.end_s + 20)
    assert run.facts()["side"] == "left" and run.facts()["steps"] > 5
    changed = [
        part
        for part in bundle.parts
        if bundle.path(part, ".onnx").read_bytes() != Bundle().path(part, ".onnx").read_bytes()
    ]
    assert changed == ["glove_vifnet"]
    assert names_subject(bundle.record("glove_vifnet").trained_on[-1], "simulated_5")
    errors_m = track(bag, model=bundle.folder).joints - np.load(bag / "truth.npz")["joints"]
    assert np.median(np.linalg.norm(errors_m, axis=-1)) < 0.012
