"""Simulated hands that look like the footage's: in its room, its colours and its poses.

Unlike pseudo-labels, their labels are exact.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from vihand.adaptation.clips import Picture
from vihand.geometry.rotations import matrix_from_rotvec
from vihand.hand.skeleton import ANGLE_LIMITS_RAD, PARENTS, mirror
from vihand.sim.stills import Backgrounds, Likeness
from vihand.training.examples import Example, Framing
from vihand.training.sources import make_still, stock_backgrounds
from vihand.vifnet.crop import Region, cut
from vihand.vifnet.runtime import Estimate

_QUANTILES = np.linspace(0.06, 0.94, 9)  # The ends hold background, where a label is a little off.
_REGION_M = 0.24  # About how wide a crop is at the hand
_STOCK_SHARE = 0.1
_INPAINTED_PX = 160


class Room(Backgrounds):
    """Pictures of the footage with the hands taken out, each with where one was."""

    def __init__(self, pictures: Sequence[Picture], hands: Sequence[list[Estimate]]) -> None:
        """`hands` are all that each picture shows, its labelled one first."""
        holes = [surroundings(x.frame.rgb, each) for x, each in zip(pictures, hands)]
        self.photos = [_emptied(k, pictures, holes) for k in range(len(pictures))]
        self._regions = [each[0].region for each in hands]

    def draw(self, rng: np.random.Generator, size_px: tuple[int, int], span_m: float) -> np.ndarray:
        if rng.random() < _STOCK_SHARE:
            return stock_backgrounds().draw(rng, size_px, span_m)
        k = rng.integers(len(self.photos))
        photo, (x_px, y_px, hand_px, angle_rad) = self.photos[k], self._regions[k]
        if rng.random() < 0.6:
            x_px, y_px = rng.uniform(0.1, 0.9, 2) * photo.shape[1::-1]
        span_px = hand_px * span_m / _REGION_M * rng.uniform(0.7, 1.2)
        region = Region(x_px, y_px, min(span_px, max(photo.shape)), rng.normal(angle_rad, 0.6))
        return cut(photo, region, size_px[0], mirrored=rng.random() < 0.5)


class Lookalikes:
    def __init__(self, room: Room, labelled: Sequence[tuple[Picture, str]], gloved: bool) -> None:
        """`labelled` are trusted pictures, each with its hand's side."""
        self._room, self._labelled, self._gloved = room, labelled, gloved

    def make(self, rng: np.random.Generator, example: Example, framing: Framing) -> None:
        picture, side = self._labelled[int(rng.integers(len(self._labelled)))]
        assert picture.label is not None
        label, flip = picture.label, mirror(side)
        tones = _tones(picture.frame.rgb, label)
        colour = tones[len(tones) // 2] / 255 * np.exp(rng.normal(0.05, 0.1))
        R = label.R_crop_wrist * np.outer(flip, flip)
        angles_rad = np.clip(rng.normal(label.angles_rad, 0.15), *ANGLE_LIMITS_RAD.T)
        like = Likeness(
            colour.clip(0.02, 1),
            matrix_from_rotvec(rng.normal(0, 0.3, 3)) @ R if rng.random() < 0.8 else None,
            angles_rad if rng.random() < 0.3 else None,
        )
        make_still(rng, example, self._gloved, framing, self._room, like)
        if rng.random() < 0.6:
            _give_tones(example, tones)


def surroundings(rgb: np.ndarray, hands: Sequence[Estimate]) -> np.ndarray:
    """A mask, 1 or 0, that covers these hands with room to spare."""
    mask = np.zeros(rgb.shape[:2], np.uint8)
    for hand in hands:
        hull = cv2.convexHull(hand.points_px.round().astype(np.int32))
        cv2.fillConvexPoly(mask, hull, 1)
        cv2.polylines(mask, [hull], True, 1, max(round(0.28 * hand.region.size_px), 1))
    return mask


def _emptied(k: int, pictures: Sequence[Picture], holes: Sequence[np.ndarray]) -> np.ndarray:
    """Fill a picture's hole from that camera's others, and paint in what none of them shows."""
    frame = pictures[k].frame
    photo, hole = frame.rgb.copy(), holes[k].copy()
    for other, its_hole in zip(pictures, holes):
        if other.frame.camera == frame.camera and its_hole.shape == hole.shape:
            cv2.copyTo(other.frame.rgb, hole & ~its_hole, photo)
            hole &= its_hole
    size_px = (_INPAINTED_PX, _INPAINTED_PX)
    small_hole = cv2.dilate(cv2.resize(hole, size_px), np.ones((3, 3), np.uint8))
    painted = cv2.inpaint(cv2.resize(photo, size_px), small_hole, 2, cv2.INPAINT_TELEA)
    return cv2.copyTo(cv2.resize(painted, photo.shape[1::-1]), hole, photo)


def _tones(rgb: np.ndarray, label: Estimate) -> np.ndarray:
    """Each channel's quantiles (Q, 3) along the bones."""
    ends_px = label.points_px
    shares = np.linspace(0.05, 0.8, 8)[:, None, None]
    points_px = (shares * ends_px[1:] + (1 - shares) * ends_px[PARENTS[1:]]).astype(np.float32)
    pixels = cv2.remap(rgb, points_px, None, cv2.INTER_NEAREST, None, cv2.BORDER_REPLICATE)
    return np.quantile(pixels.reshape(-1, 3), _QUANTILES, axis=0)


def _give_tones(example: Example, tones: np.ndarray) -> None:
    """Match the rendered hand's histogram to the real one's."""
    image = example["image"]
    share = cv2.resize(example["mask"], image.shape[:2])
    if (share > 0.9).sum() < len(_QUANTILES):
        return
    drawn = np.quantile(image[share > 0.9], _QUANTILES, axis=0)
    levels = np.arange(256)
    table = [levels + np.interp(levels, old, new - old) for old, new in zip(drawn.T, tones.T)]
    toned = cv2.LUT(image, np.clip(table, 0, 255).astype(np.uint8).T[:, None].copy())
    image[:] = cv2.blendLinear(toned, image, share**2, 1 - share**2)
