"""Measures `vihand annotate`: python benchmarks/annotate.py FOLDER [CASE ...] [--seconds S]

Bags are made in FOLDER, and kept for the next run. Times include starting the program.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from vihand.annotation.body import Body
from vihand.annotation.lookout import JOINTS_INFORMATION, poses_from_joints
from vihand.annotation.moment import Moment, ViewEvidence, refine
from vihand.annotation.motion import fit_build, fit_motion
from vihand.annotation.slack import slack_m
from vihand.bags.video import read_images
from vihand.bags.writer import BagWriter
from vihand.dataset import Session
from vihand.geometry.camera import project, unproject
from vihand.geometry.transforms import apply, inverse, transform
from vihand.hand.model import load_hand_model
from vihand.hand.wearer import Wearer
from vihand.rig.schema import Camera, Placement, Rig
from vihand.samples import Frame
from vihand.sim.simulation import Scenario, Simulation
from vihand.solver.evidence import Views, angle_prior

DATA = Path(os.environ.get("VIHAND_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
DETECTION_SIGMA_PX = 2.0


class Dark(Simulation):
    def frames_at(self, stamp_ns):
        return [replace(x, rgb=np.zeros_like(x.rgb)) for x in super().frames_at(stamp_ns)]


class Bumped(Simulation):
    """The third camera stands 2 cm from where the bag says."""

    def frames_at(self, stamp_ns):
        view = self.views["camera3"]
        stated = view.T_camera_world
        view.T_camera_world = transform(np.eye(3), [0.012, 0.012, 0.0106]) @ stated
        frames = super().frames_at(stamp_ns)
        view.T_camera_world = stated
        return frames


class Screened(Simulation):
    """Boards come and go, and hide up to four fifths of the hand from every camera."""

    def frames_at(self, stamp_ns):
        share = max(0.0, 0.8 * np.sin(2 * np.pi * (stamp_ns - self.frame_stamps_ns[0]) / 1e9))
        self.scenario = replace(self.scenario, hidden_share=share)
        return super().frames_at(stamp_ns)


SIMULATED = {
    "bare": (Simulation, {"gloved": False}),
    "gloved": (Simulation, {}),
    "dark": (Dark, {}),
    "bumped": (Bumped, {}),
    "screened": (Screened, {}),
    "no_depth": (Simulation, {"depth": False}),
    "one_camera": (Simulation, {"cameras": 1}),
    "long": (Simulation, {}),
}


def annotated(bag):
    """The session, the wall and CPU time, and the largest process's peak memory in MB."""
    out = bag.with_name(f"{bag.name}_labelled") / "session"  # Alone, or it would borrow bones
    shutil.rmtree(out, ignore_errors=True)
    costs = timed("annotate", bag, "--out", out)
    return Session(out), *costs


def timed(*arguments):
    start_s = time.monotonic()
    _, status, usage = os.wait4(
        subprocess.Popen([sys.executable, "-m", "vihand", *arguments]).pid, 0
    )
    assert status == 0
    return time.monotonic() - start_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def simulated(folder, case, seconds, seed):
    kind, changes = SIMULATED[case]
    seconds *= 10 if case == "long" else 1
    bag = folder / f"{case}_{seed}_{seconds:g}"
    if not bag.exists():
        kind(Scenario(seconds, seed, **{"cameras": 5} | changes)).write_bag(bag)
    session, wall_s, cpu_s, peak_mb = annotated(bag)
    labels, truth_m = session.labels, np.load(bag / "truth.npz")["joints"]
    errors_mm = 1000 * np.linalg.norm(labels.joints - truth_m, axis=-1).mean(axis=1)
    errors_mm, energy = errors_mm[labels.labelled], labels.energy[labels.labelled]
    first_fifth = energy >= np.quantile(energy, 0.8)
    caught = first_fifth[errors_mm >= np.quantile(errors_mm, 0.9)].mean()
    print(
        f"== {case}, seed {seed}: {errors_mm.mean():.2f} mm, at worst {errors_mm.max():.1f}, in "
        f"{len(errors_mm)} of {len(truth_m)} frames; energy ranks errors with rho "
        f"{spearmanr(energy, errors_mm)[0]:.2f}, and its top fifth has {caught:.0%} of the worst "
        f"tenth; {wall_s:.1f} s, {cpu_s:.1f} s of CPU, {peak_mb:.0f} MB for {seconds:g} s"
    )


def tidy(folder):
    """Exports each simulated take's session in FOLDER, and withdraws its subject from a copy."""
    for path in sorted(folder.glob("*_*_labelled/session")):
        with tempfile.TemporaryDirectory(dir=folder) as lab:
            copy = Session(shutil.copytree(path, Path(lab, "session")))
            results = {
                x: timed("export", copy.path, "--format", x, "--out", Path(lab, x))
                for x in ("vihand", "coco")
            }
            count, subject = len(copy), copy.info.subject
            results["withdraw"] = timed("withdraw", subject, lab, "--yes")
        for name, (wall_s, cpu_s, peak_mb) in results.items():
            print(
                f"== {name}, {count} frames: {wall_s:.1f} s, {cpu_s:.1f} s of CPU, {peak_mb:.0f} MB"
            )


def real_cameras(data):
    return [
        (transform(R, t.ravel()), K, d)
        for R, t, K, d in zip(*map(data.get, ["R", "t", "K", "dist"]))
    ]


def triangulated(points_px, cameras):
    """Linear, from points (N, C, 21, 2). NaN where fewer than two views have the point."""
    rows = []
    for (T, K, distortion), view_px in zip(cameras, points_px.swapaxes(0, 1)):
        rays = unproject(view_px.reshape(-1, 2), K, distortion).reshape(*view_px.shape, 1)
        rows.append(np.nan_to_num(rays * T[2] - T[:2]))
    solution = np.linalg.svd(np.concatenate(rows, axis=-2))[2][..., -1, :]
    enough = np.isfinite(points_px[..., :1]).sum(axis=1) >= 2
    return solution[..., :3] / np.where(enough, solution[..., 3:], np.nan)


def pixels(joints_m, camera):
    T, K, distortion = camera
    return project(apply(T, joints_m.reshape(-1, 3)), K, distortion).reshape(-1, 21, 2)


def jitter_mm(joints_m):
    return 1000 * np.linalg.norm(np.diff(joints_m, 2, axis=0), axis=-1).mean(axis=1)


def stereo(folder):
    """The whole command, on the two videos, against their detections triangulated."""
    source, bag = DATA / "stereo_handpose3d", folder / "stereo"
    data = dict(np.load(source / "labels.npz"))
    cameras = real_cameras(data)
    if not bag.exists():
        placed = [Placement.from_transform(inverse(T)) for T, _, _ in cameras]
        rig = Rig(cameras={f"cam{k}": Camera(driver="video", pose=x) for k, x in enumerate(placed)})
        with BagWriter(bag, rig=rig, jpeg_quality=95) as writer:
            for row, pair in enumerate(
                zip(*(read_images(source / f"{x}.mp4") for x in rig.cameras))
            ):
                for name, (_, rgb), (_, K, lens) in zip(rig.cameras, pair, cameras):
                    writer.add_frame(Frame(10**9 + row * 10**9 // 30, rgb, K, None, name, lens))
    ours_m, plain_m = annotated(bag)[0].labels.joints, triangulated(data["uv"], cameras)
    both = np.isfinite(jitter_mm(ours_m) + jitter_mm(plain_m))
    apart_mm = 1000 * np.nanmedian(np.linalg.norm(ours_m - plain_m, axis=-1))
    print(
        f"== stereo: jitter {jitter_mm(ours_m)[both].mean():.2f} mm against triangulation's "
        f"{jitter_mm(plain_m)[both].mean():.2f}, in {both.sum()} frames; {apart_mm:.1f} mm apart"
    )


def fitted(points_px, cameras, stamps_ns):
    """The second stage alone, on detections in place of the networks'."""
    plain_m, none = triangulated(points_px, cameras), np.zeros((1, 21))
    body, moments = Body(load_hand_model(), Wearer.from_joints(plain_m)), []
    poses = poses_from_joints(plain_m, "right")
    for stamp_ns, row_px, pose in zip(stamps_ns.tolist(), points_px, poses):
        views = []
        for (T, K, distortion), view_px in zip(cameras, row_px):
            if np.isfinite(view_px).all():
                weights = np.full((1, 21), K[0, 0] / DETECTION_SIGMA_PX)
                marks = Views(
                    T[None], unproject(view_px, K, distortion)[None], weights, *[none] * 4
                )
                views.append(ViewEvidence("", 0.0, marks, None))
        moments.append(Moment(stamp_ns, views, angle_prior(pose, JOINTS_INFORMATION), pose))
        refine(body, moments[-1], (3, 1))
    body = fit_build(body, moments[:: len(moments) // 24])
    fit_motion(body, moments)
    rigid_m = np.array([body.posture(moment.pose).joints_m for moment in moments])
    return rigid_m + slack_m(body, moments), plain_m


def fourview(folder):
    data = dict(np.load(DATA / "fourview_keypoints" / "labels.npz"))
    cameras, points_px = real_cameras(data), data["uv"].astype(float)
    stamps_ns = (np.arange(len(points_px)) * 1e9 / data["fps"]).astype(int)
    misses_px = []
    for left_out, camera in enumerate(cameras):
        others = [k for k in range(len(cameras)) if k != left_out]
        seen = np.isfinite(points_px[:, others]).all(axis=(2, 3)).sum(axis=1) >= 2
        results = fitted(points_px[seen][:, others], [cameras[k] for k in others], stamps_ns[seen])
        errors = [pixels(joints_m, camera) - points_px[seen, left_out] for joints_m in results]
        misses_px.append(np.nanmean(np.linalg.norm(errors, axis=-1), axis=(1, 2)))
    ours_px, plain_px = np.transpose(misses_px)
    print(
        f"== fourview: {ours_px.mean():.2f} px in the left-out view {ours_px.round(2)}, "
        f"against triangulation's {plain_px.mean():.2f} {plain_px.round(2)}"
    )


def main():
    others = {"stereo": stereo, "fourview": fourview, "tidy": tidy}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="*", default=[*SIMULATED, *others])
    parser.add_argument("--seconds", type=float, default=2.0)
    parser.add_argument("--seeds", type=int, nargs="+", default=[101])
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for case in options.cases:
        if case in others:
            others[case](options.folder)
            continue
        for seed in options.seeds:
            simulated(options.folder, case, options.seconds, seed)


if __name__ == "__main__":
    main()
