"""Where examples come from. Each maker fills in a blank example from a random generator."""

from collections.abc import Callable
from functools import cache
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np

from vihand.bags.video import read_images, read_picture
from vihand.errors import InputError
from vihand.geometry.rotations import matrix_from_rotvec
from vihand.geometry.transforms import unit
from vihand.hand.kinematics import forward
from vihand.hand.model import load_hand_model
from vihand.hand.skeleton import SITE_JOINTS
from vihand.sim.poses import random_angles
from vihand.sim.stills import Backgrounds, Likeness, draw_empty, draw_still
from vihand.solver.inverse import angles_from_joints
from vihand.training.config import Source
from vihand.training.examples import Example, Framing, landmarks_of, roll, small_mask
from vihand.vifnet.crop import Region, cut, pixels_to_image

Maker = Callable[[np.random.Generator, Example], None]

# Those of scikit-image's pictures that are CC0 or in the public domain, and show no hand.
_PHOTOS = "astronaut.png brick.png chelsea.png coffee.png coins.png grass.png gravel.png rocket.jpg"
_PLAIN_HAND = Likeness(colour=np.array([0.88, 0.7, 0.6]))


def example_maker(source: Source, framing: Framing) -> Maker:
    if source.kind == "empty":
        return lambda rng, example: make_empty(rng, example, stock_backgrounds())
    if source.kind == "poses":
        return _pose_maker(source.path)
    if source.kind == "footage" and source.path:
        return _footage_maker(source.path, framing)
    gloved = source.kind == "gloved"
    drawing = (
        (_Blank(), _PLAIN_HAND) if source.kind == "plain" else (stock_backgrounds(), Likeness())
    )
    return lambda rng, example: make_still(rng, example, gloved, framing, *drawing)


class _Blank(Backgrounds):
    def draw(self, rng: np.random.Generator, size_px: tuple[int, int], span_m: float) -> np.ndarray:
        return np.full((*size_px[::-1], 3), rng.integers(256), np.uint8)


@cache
def stock_backgrounds() -> Backgrounds:
    folder = Path(str(files("skimage"))) / "data"
    return Backgrounds([read_picture(folder / name) for name in _PHOTOS.split()])


def make_empty(rng: np.random.Generator, example: Example, backgrounds: Backgrounds) -> None:
    example["image"][:] = draw_empty(rng, example["image"].shape[:2], backgrounds)
    example["verdicts"][0] = example["mask"][:] = 0


def make_still(
    rng: np.random.Generator,
    example: Example,
    gloved: bool,
    framing: Framing,
    backgrounds: Backgrounds,
    like: Likeness,
) -> None:
    side_px, regions = len(example["image"]), []

    def to_pixels(points: np.ndarray) -> np.ndarray:
        regions.append(framing(rng, points))
        return cv2.invertAffineTransform(pixels_to_image(regions[0].to_image(), side_px))

    still = draw_still(rng, gloved, (side_px, side_px), to_pixels, backgrounds, like)
    R = roll(regions[0].angle_rad)
    _set_posture(example, still.joints_m @ R.T, R @ still.rotations, R @ still.forearm_rotation)
    uv = (still.points_px + 0.5) * 2 / side_px - 1
    example["landmarks"][:] = landmarks_of(uv, example["joints_m"])
    example["image"][:], example["mask"][:] = still.rgb, small_mask(still.mask)
    example["angles"][:], example["betas"][:] = still.angles_rad, still.betas
    example["verdicts"][:] = 1, gloved, 0


def _set_posture(
    example: Example, joints_m: np.ndarray, rotations: np.ndarray, R_forearm: np.ndarray
) -> None:
    example["joints_m"][:], example["R_wrist"][:] = joints_m - joints_m[0], rotations[0]
    example["R_sensors"][0] = R_forearm
    example["R_sensors"][1:] = rotations[list(SITE_JOINTS.values()), None]


def _pose_maker(path: Path | None) -> Maker:
    """Postures with no picture: the simulator's, or those of a file with `joints` and `side`."""
    linkage = load_hand_model("right").wearer.linkage("right")
    recorded_rad = None if path is None else _recorded_angles(path)

    def make(rng: np.random.Generator, example: Example) -> None:
        if recorded_rad is None:
            angles_rad = random_angles(rng)
        else:
            angles_rad = rng.normal(recorded_rad[rng.integers(len(recorded_rad))], 0.05)
        posture = forward(linkage, np.eye(3), np.zeros(3), angles_rad)
        R_forearm = matrix_from_rotvec(rng.normal(0, (0.4, 0.05, 0.2)))
        _set_posture(example, posture.joints_m, posture.rotations, R_forearm)
        example["angles"][:], example["betas"][:] = angles_rad, 0

    return make


def _recorded_angles(path: Path) -> np.ndarray:
    joints_m, sides = _arrays(path, "joints", "side")
    joints_m[..., 0] *= np.where(np.char.startswith(sides, "l"), -1, 1)[..., None]
    return angles_from_joints(joints_m[np.isfinite(joints_m).all(axis=(1, 2))], "right")


def _footage_maker(path: Path, framing: Framing) -> Maker:
    """A bare right hand's video, with model-labelled pixels from scripts/label_footage.py."""
    video, points_px = _arrays(path, "video", "points_px")

    @cache
    def labelled() -> list[tuple[np.ndarray, np.ndarray]]:
        frames = zip((rgb for _, rgb in read_images(str(video))), points_px)
        return [(rgb, points) for rgb, points in frames if np.isfinite(points).all()]

    def make(rng: np.random.Generator, example: Example) -> None:
        rgb, points = labelled()[rng.integers(len(labelled()))]
        region = framing(rng, points)
        if rng.random() < 0.25:  # Real sleeves, faces and rooms are the best negatives there are.
            away = unit(rng.normal(size=2)) * region.size_px * rng.uniform(0.7, 1.3)
            x_px, y_px = points.mean(axis=0) + away
            missed = Region(x_px, y_px, region.size_px, rng.uniform(-3, 3))
            if np.abs(missed.to_crop(points)).max(axis=1).min() > 1:
                example["image"][:] = cut(rgb, missed, len(example["image"]))
                example["verdicts"][0] = 0
                return
        example["image"][:] = cut(rgb, region, len(example["image"]))
        example["landmarks"][:, :2] = region.to_crop(points)
        example["verdicts"][:] = 1, 0, 0

    return make


def _arrays(path: Path, *names: str) -> list[np.ndarray]:
    try:
        with np.load(path) as stored:
            return [stored[name] for name in names]
    except (OSError, ValueError, KeyError) as error:
        raise InputError(
            f"Cannot read {' and '.join(names)} from {path} ({error}). Check the source's path."
        ) from None
