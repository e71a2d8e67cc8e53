"""`vihand adapt` on a real hand that is painted into a black glove, in a dim, cluttered room.

    python benchmarks/adapt.py LABELS.npz OUT [--minutes M]

LABELS.npz comes from scripts/label_footage.py. Its model-labelled landmarks place the paint and
score the result; adapting never sees them. It gets the first ten seconds, and is scored on those
and on the rest.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
from skimage import data

import vihand
from vihand.bags.video import read_images
from vihand.geometry.camera import assumed_intrinsics, project
from vihand.hand.skeleton import PARENTS, TIPS
from vihand.vifnet.crop import region_around

LONGER_SIDE_PX, GIVEN_FRAMES = 640, 300
WRONG = 0.12  # The mean landmark's miss, in half-widths of the hand's crop: about 14 mm
PALM = [0, 1, 2, 5, 9, 13, 17]


def hand_mask(rgb, points, size_px):
    """What has the colour of the skin along the bones, and lies near them."""

    def around_bones(width):
        mask = np.zeros(rgb.shape[:2], np.uint8)
        bones = list(np.stack([points[1:], points[PARENTS[1:]]], axis=1))
        cv2.polylines(mask, bones, False, 1, max(int(width * size_px), 1))
        return cv2.fillConvexPoly(mask, cv2.convexHull(points[PALM]), 1)

    colours = cv2.cvtColor(cv2.GaussianBlur(rgb, (0, 0), 1), cv2.COLOR_RGB2YCrCb).astype(float)
    skin = colours[around_bones(0.035) > 0]
    near = cv2.circle(around_bones(0.17), points[0].tolist(), int(0.17 * size_px), 1, -1) > 0
    apart = colours[near] - np.median(skin, axis=0)
    mask = around_bones(0.06)
    mask[near] |= (apart @ np.linalg.inv(np.cov(skin.T) + np.diag([200, 4, 4])) * apart).sum(1) < 9
    padding = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (int(0.02 * size_px) * 2 + 1,) * 2)
    return cv2.dilate(cv2.medianBlur(mask, 5), padding), np.median(skin[:, 0])


def painted(rng, rgb, points_px, clutter):
    size_px, points = region_around(points_px).size_px, points_px.round().astype(np.int32)
    mask, skin_grey = hand_mask(rgb, points, size_px)
    grey = cv2.GaussianBlur(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), (0, 0), 0.006 * size_px)
    glove = (18 * np.clip(grey / skin_grey, 0.3, 1.3) ** 1.5 + 5)[..., None] * (1, 1, 1.12)
    for tip in TIPS:
        cv2.circle(glove, points[tip].tolist(), int(0.02 * size_px), (60, 62, 70), -1)
    cv2.circle(
        glove, ((points[0] + points[9]) // 2).tolist(), int(0.07 * size_px), (75, 75, 85), -1
    )
    cv2.polylines(glove, [points[[0, 5, 6, 7]], points[[0, 17, 18, 19]]], False, (120, 40, 40), 2)
    room = rgb * (0.3 + 0.7 * cv2.resize(clutter, rgb.shape[1::-1]) / 255)
    share = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 1)[..., None]
    mixed = share * glove + (1 - share) * room + rng.normal(0, 3, rgb.shape)
    return cv2.GaussianBlur(mixed, (0, 0), 0.004 * size_px).clip(0, 255).astype(np.uint8)


def footage(labels):
    rng, stored, clutter = np.random.default_rng(0), np.load(labels), data.immunohistochemistry()
    for (_, rgb), points_px in zip(read_images(str(stored["video"])), stored["points_px"]):
        if np.isfinite(points_px).all():
            scale = LONGER_SIDE_PX / max(rgb.shape)
            rgb = cv2.resize(rgb, None, None, scale, scale, cv2.INTER_AREA)
            yield painted(rng, rgb, scale * points_px, clutter), scale * points_px


def misses(frames, model):
    tracker, result = vihand.Tracker(model=model), []
    for k, (rgb, truth_px) in enumerate(frames):
        K = assumed_intrinsics(*rgb.shape[1::-1])
        pose = tracker.track(vihand.Frame(k * 33_333_333, rgb, K))
        miss_px = np.linalg.norm(project(pose.joints, K) - truth_px, axis=1) if pose else np.inf
        result.append(np.mean(miss_px) * 2 / region_around(truth_px).size_px)
    return np.array(result)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--minutes", default="10")
    labels, out, minutes = vars(parser.parse_args()).values()
    frames = list(footage(labels))
    (out / "given").mkdir(parents=True)
    for k, (rgb, _) in enumerate(frames[:GIVEN_FRAMES]):
        cv2.imwrite(str(out / "given" / f"{k}.jpg"), rgb[..., ::-1])
    started_s = time.monotonic()
    arguments = ["adapt", out / "given", "--out", out / "bundle", "--minutes", minutes]
    subprocess.run([sys.executable, "-m", "vihand", *arguments], check=True)
    print(f"It took {time.monotonic() - started_s:.0f} s.")
    for name, model in (("Before", None), ("After", out / "bundle")):
        for part, values in zip(("given", "rest"), np.split(misses(frames, model), [GIVEN_FRAMES])):
            print(
                f"{name}, {len(values)} {part}: wrong {np.mean(values > WRONG):.0%}, "
                f"lost {np.isinf(values).mean():.0%}, median miss {np.median(values):.3f}"
            )


if __name__ == "__main__":
    main()
