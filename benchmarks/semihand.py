"""SemiHand's studies, on the real test images of Ge et al. Run it again to resume.

    python benchmarks/semihand.py DATA OUT [--minutes M] [--model BUNDLE]

DATA holds images/ and labels.npz (files, joints, K). Each variant adapts on the first half's images
for M minutes of CPU time on one thread, and is scored on the second half. BUNDLE is what
config/train/simulated_vifnet.yaml makes, and is trained if it is not given.
"""

import argparse
import json
import shutil
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn

from vihand.adaptation.clock import Clock
from vihand.adaptation.method import Method
from vihand.adaptation.registration import registered
from vihand.adaptation.run import Adaptation
from vihand.bags.video import read_picture
from vihand.dataset.datasheet import markdown_table
from vihand.errors import InputError
from vihand.geometry.camera import project
from vihand.hand.kinematics import forward
from vihand.hand.model import load_hand_model
from vihand.hand.skeleton import ANGLE_COUNT, MIDDLE_KNUCKLE, PARENTS
from vihand.rig.yaml_file import load_yaml_model
from vihand.samples import Frame
from vihand.sim.poses import random_angles
from vihand.sim.props import random_rotation
from vihand.training.config import TrainingConfig
from vihand.training.recorded import crop_frame
from vihand.training.run import train
from vihand.vifnet.bundle import Bundle
from vihand.vifnet.crop import region_around
from vihand.vifnet.modules.hand_head import UNIT_M, HandLayer, rotation_from_columns
from vihand.vifnet.runtime import Expert

RECIPE = Path(__file__).parents[1] / "config" / "train" / "simulated_vifnet.yaml"
SIDE, SHORT_STEPS = "left", 1000
PAPER = Method(solver=False, likeness=False)
NEITHER = replace(PAPER, view_consistency=False, cross_modal_consistency=False)
UNTAUGHT = replace(NEITHER, pseudo_labels=False)
VARIANTS = {  # With the paper's error on STB, in mm
    "As much more training on renders alone": (UNTAUGHT, None),
    "View consistency": (replace(UNTAUGHT, view_consistency=True), 21.03),
    "Cross-modal consistency": (replace(UNTAUGHT, cross_modal_consistency=True), 20.92),
    "Both": (replace(PAPER, pseudo_labels=False), 19.93),
    "Pseudo-labels, corrected, τ at 0.7": (NEITHER, 16.30),
    "Pseudo-labels, not corrected, τ at 0.7": (replace(NEITHER, registration=False), 21.70),
    "Pseudo-labels, corrected, τ = ∞": (replace(NEITHER, trusted_share=1), 21.28),
    "Pseudo-labels, not corrected, τ = ∞": (
        replace(NEITHER, registration=False, trusted_share=1),
        24.31,
    ),
    "Pseudo-labels, corrected, τ at 0.15": (replace(NEITHER, trusted_share=0.15), None),
    "Pseudo-labels, corrected, τ at 0.4": (replace(NEITHER, trusted_share=0.4), None),
    "SemiHand": (PAPER, 14.60),
    "With the solver and lookalike renders: vihand adapt": (Method(), None),
}


def error_mm(bundle, data):
    """As the paper scores: the 2.5D head alone, given the crop, the root and the hand's size."""
    labels, expert, errors_m = dict(np.load(data / "labels.npz")), Expert(bundle, "bare", SIDE), []
    half = len(labels["files"]) // 2
    for name, truth_m, K in zip(*(labels[key][half:] for key in ("files", "joints", "K"))):
        frame = Frame(0, read_picture(data / name), K)
        region = region_around(project(truth_m, frame.K))
        points = expert.estimate(frame.rgb, region, None).landmarks @ crop_frame(region, frame)[0]
        points, truth_m = points - points[MIDDLE_KNUCKLE], truth_m - truth_m[MIDDLE_KNUCKLE]
        errors_m.append(np.linalg.norm(points * size(truth_m) / size(points) - truth_m, axis=1))
    return 1e3 * np.mean(errors_m).item()


def size(points):
    return np.linalg.norm(points[1:] - points[PARENTS[1:]], axis=1).sum()


def adapted_error_mm(base, method, data, minutes):
    files = np.load(data / "labels.npz")["files"]
    with tempfile.TemporaryDirectory() as work:
        (pictures := Path(work) / "pictures").mkdir()
        for name in files[: len(files) // 2]:
            shutil.copy(data / name, pictures)
        # Read with time to spare, so that every variant has all the pictures.
        try:
            run = Adaptation(
                [pictures], Clock(10, time.process_time), base, Path(work), SIDE, None, method
            )
        except InputError:  # The model finds no hand to start from.
            return float("nan")
        return error_mm(run.learn(time.process_time() + 60 * minutes), data)


def trained(out, name, kind="bare", steps=None):
    """`plain` renders are of one skin colour before a blank wall."""
    config = load_yaml_model(RECIPE, TrainingConfig)
    if steps:
        config.steps, config.sources[0].count = steps, 10 * steps
    config.sources[0].kind = kind
    if not (out / name).exists():
        train(config, out / name, Bundle(), out / "examples")
    return Bundle(out / name)


def correction_errors_mm():
    """Noisy simulated joints, put right by registration or by a network that gives the angles."""
    rng, hand = np.random.default_rng(0), HandLayer()
    linkage = load_hand_model().wearer.linkage("right")
    postures = [
        forward(linkage, random_rotation(rng), np.zeros(3), random_angles(rng)) for _ in range(6000)
    ]
    joints_m = torch.tensor(np.array([x.joints_m - x.joints_m.mean(0) for x in postures])).float()
    layers = [x for n in (63, 256, 256) for x in (nn.Linear(n, 256), nn.ReLU())]
    network = nn.Sequential(*layers, nn.Linear(256, ANGLE_COUNT + 6))

    def learned(noisy_m):
        angles_rad, columns = network(noisy_m.flatten(1) / UNIT_M * 3).tensor_split(
            [ANGLE_COUNT], 1
        )
        posed_m = hand(angles_rad, torch.zeros(len(noisy_m), 10), rotation_from_columns(columns))
        return posed_m - posed_m.mean(1, keepdim=True)

    optimiser = torch.optim.Adam(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.003, total_steps=3000)
    for _ in range(schedule.total_steps):
        truth_m = joints_m[torch.randint(5000, (64,))]
        noisy_m = truth_m + 0.01 * torch.rand(64, 1, 1) * torch.randn_like(truth_m)
        optimiser.zero_grad()
        (learned(noisy_m) - truth_m).norm(dim=-1).mean().backward()
        optimiser.step()
        schedule.step()
    rows, truth_m = [], joints_m[5000:]
    for noise_mm in (0, 2, 5, 10, 20):
        noisy_m = truth_m + noise_mm / 1e3 * torch.randn_like(truth_m)
        poses_m = noisy_m, torch.from_numpy(registered(noisy_m.numpy())), learned(noisy_m)
        rows.append(
            [noise_mm, *(f"{1e3 * (x - truth_m).norm(dim=-1).mean():.1f}" for x in poses_m)]
        )
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--minutes", type=float, default=1.0)
    parser.add_argument("--model", type=Path)
    data, out, minutes, model = vars(parser.parse_args()).values()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    torch.manual_seed(0)
    out.mkdir(parents=True, exist_ok=True)
    kept = out / "results.json"
    results = json.loads(kept.read_text()) if kept.exists() else {}

    def once(name, measure):
        if name not in results:
            results[name] = measure()
            kept.write_text(json.dumps(results, indent=1))
        return results[name]

    base = Bundle(model) if model else trained(out, "simulated_only")
    rows = [["Not adapted", f"{error_mm(base, data):.1f}", 23.83]]
    for name, (method, paper_mm) in VARIANTS.items():
        ours_mm = once(name, lambda: adapted_error_mm(base, method, data, minutes))  # noqa: B023
        rows.append([name, f"{ours_mm:.1f}", f"{paper_mm:.2f}" if paper_mm else ""])
    print(markdown_table(["Variant", "Error, mm", "The paper's"], rows), end="\n\n")
    header = [
        "Noise on each axis, mm",
        "Left as it is",
        "Registration",
        "Learned inverse kinematics",
    ]
    print(markdown_table(header, once("correction", correction_errors_mm)), end="\n\n")
    rows = []
    for title, kind in (("Plain", "plain"), ("Rich", "bare")):
        short = trained(out, f"short_{kind}", kind, SHORT_STEPS)
        after_mm = once(title, lambda: adapted_error_mm(short, PAPER, data, minutes))  # noqa: B023
        rows.append([title, f"{error_mm(short, data):.1f}", f"{after_mm:.1f}"])
    print(
        markdown_table([f"Renders, for {SHORT_STEPS} steps", "Error, mm", "After SemiHand"], rows)
    )


if __name__ == "__main__":
    main()
