"""Batches for adapting: real pictures with pseudo-labels, pairs of them, and simulated hands."""

from collections import defaultdict, deque
from collections.abc import Sequence
from copy import deepcopy

import cv2
import numpy as np

from vihand.adaptation.clips import Clip, Picture, pictures_of
from vihand.adaptation.estimates import reframed
from vihand.adaptation.method import Method
from vihand.adaptation.scene import Lookalikes, Room
from vihand.hand.kinematics import forward
from vihand.hand.model import load_hand_model
from vihand.hand.skeleton import mirror
from vihand.samples import SITES
from vihand.sim.stills import Likeness
from vihand.training import augment
from vihand.training.batches import SCENE_PX, finder_row, labelled_crop, stacked, vifnet_row
from vihand.training.examples import Example, Framing, blank_example, crop_framing, scene_framing
from vihand.training.sources import make_empty, make_still, stock_backgrounds
from vihand.vifnet.architecture import Architecture
from vihand.vifnet.crop import Region, cut, region_around
from vihand.vifnet.losses import Batch

# Rows of each kind in a batch
_REAL, _PAIRS, _SIMULATED, _OTHER_KIND, _EMPTY = 6, 2, 11, 1, 2
BATCH_SIZE = _REAL + 2 * _PAIRS + _SIMULATED + _OTHER_KIND + _EMPTY
_FINDER_REAL, _FINDER_SIMULATED, _FINDER_EMPTY = 7, 6, 3
FINDER_BATCH_SIZE = _FINDER_REAL + _FINDER_SIMULATED + _FINDER_EMPTY
_FEWEST_DRAWN, _MOST_DRAWN, _FRESH_SHARE = 150, 600, 0.5
_EPOCHS = 18
_LEFT_SHARE = 0.1
_NO_TWIN = {"from_previous": np.full((2, 3), np.nan)}


class Lessons:
    """Good for one round of labels."""

    def __init__(
        self,
        rng: np.random.Generator,
        clips: Sequence[Clip],
        room: Room,
        gloved: bool,
        architecture: Architecture,
        method: Method,
    ) -> None:
        self._rng, self._gloved, self._method = rng, gloved, method
        self._shape = architecture.crop_px, architecture.window
        self._found = [(x, str(c.side)) for c in clips for x in pictures_of([c]) if x.label]
        self._trusted = [(picture, side) for picture, side in self._found if picture.trusted]
        self._room = room if method.likeness else stock_backgrounds()
        self._lookalikes = Lookalikes(room, self._trusted, gloved)
        self._drawn = defaultdict[Framing, deque[Example]](lambda: deque(maxlen=_MOST_DRAWN))

    @property
    def useful_steps(self) -> float:
        """How many steps the pseudo-labels are good for."""
        return _EPOCHS * len(self._trusted) / _REAL

    def for_vifnet(self, pseudo_labels: bool) -> Batch:
        rng, method = self._rng, self._method
        paired = method.view_consistency or method.cross_modal_consistency or pseudo_labels
        pairs = [row for _ in range(_PAIRS * paired) for row in self._pair()]
        examples = [self._real(self._shape, crop_framing) for _ in range(_REAL * pseudo_labels)]
        for example in examples:
            example["image"] = self._spoiled(example["image"])
        examples += [self._empty(self._shape) for _ in range(_EMPTY)]
        for _ in range(_OTHER_KIND):  # So that the verdict on gloves is not forgotten
            examples.append(example := blank_example(*self._shape))
            make_still(rng, example, not self._gloved, crop_framing, self._room, Likeness())
        examples += [self.simulated() for _ in range(BATCH_SIZE - len(pairs) - len(examples))]
        return stacked(
            pairs + [vifnet_row(rng, example, _LEFT_SHARE) | _NO_TWIN for example in examples]
        )

    def for_finder(self) -> Batch:
        shape = SCENE_PX, 1
        examples = [self._real(shape, scene_framing) for _ in range(_FINDER_REAL)]
        examples += [self._simulated(shape, scene_framing) for _ in range(_FINDER_SIMULATED)]
        examples += [self._empty(shape) for _ in range(_FINDER_EMPTY)]
        return stacked([finder_row(self._rng, example) for example in examples])

    def simulated(self) -> Example:
        return self._simulated(self._shape, crop_framing)

    def _simulated(self, shape: tuple[int, int], framing: Framing) -> Example:
        """Drawing costs half as much as learning, so most are old ones, augmented anew."""
        drawn = self._drawn[framing]
        if len(drawn) < _FEWEST_DRAWN or self._rng.random() < _FRESH_SHARE:
            drawn.append(self._draw(shape, framing))
            return deepcopy(drawn[-1])
        return deepcopy(drawn[self._rng.integers(len(drawn))])

    def _draw(self, shape: tuple[int, int], framing: Framing) -> Example:
        example = blank_example(*shape)
        if self._method.likeness:
            self._lookalikes.make(self._rng, example, framing)
        else:
            make_still(self._rng, example, self._gloved, framing, self._room, Likeness())
        return example

    def _empty(self, shape: tuple[int, int]) -> Example:
        example = blank_example(*shape)
        make_empty(self._rng, example, self._room)
        return example

    def _real(self, shape: tuple[int, int], framing: Framing) -> Example:
        picture, side = self._trusted[self._rng.integers(len(self._trusted))]
        assert picture.label is not None
        region, flip = framing(self._rng, picture.label.points_px), mirror(side)
        example, label = self._cut(picture, side, region, shape), reframed(picture.label, region)
        R = label.R_crop_wrist * np.outer(flip, flip)
        linkage = load_hand_model().wearer.linkage("right")
        example["landmarks"][:] = label.landmarks * flip
        example["R_wrist"][:], example["angles"][:] = R, label.angles_rad
        example["joints_m"][:] = forward(linkage, R, np.zeros(3), label.angles_rad).joints_m
        return example

    def _pair(self) -> list[Example]:
        """Two weakly perturbed crops of any picture with a hand in it, trusted or not."""
        rng, rows, maps = self._rng, [], []
        picture, side = self._found[rng.integers(len(self._found))]
        assert picture.label is not None
        x_px, y_px, size_px, angle_rad = region_around(picture.label.points_px)
        for dx, dy, zoom, turn_rad in rng.normal(0, (0.03, 0.03, 0.06, 0.12), (2, 4)):
            centre_px = x_px + dx * size_px, y_px + dy * size_px
            region = Region(*centre_px, size_px * np.exp(zoom), angle_rad + turn_rad)
            example = self._cut(picture, side, region, self._shape)
            example["image"] = augment.recolour(rng, example["image"])
            rows.append(labelled_crop(rng, example, np.zeros(len(SITES), bool)))
            maps.append(np.vstack([region.to_image(side == "left"), (0, 0, 1)]))
        return [
            rows[0] | _NO_TWIN,
            rows[1] | {"from_previous": np.linalg.solve(maps[1], maps[0])[:2]},
        ]

    def _cut(self, picture: Picture, side: str, region: Region, shape: tuple[int, int]) -> Example:
        example = blank_example(*shape)
        example["image"][:] = cut(picture.frame.rgb, region, shape[0], side == "left")
        example["verdicts"][:] = 1, self._gloved, 0
        return example

    def _spoiled(self, image: np.ndarray) -> np.ndarray:
        """The strong augmentation that `vifnet_row` lacks: erasing, blur and greyscale."""
        rng, side_px = self._rng, len(image)
        if rng.random() < 0.5:
            height, width = (rng.uniform(0.12, 0.32, 2) * side_px).astype(int)
            top, left = rng.integers(side_px - np.array([height, width]))
            patch = self._room.draw(rng, (side_px, side_px), 0.25)
            image[top : top + height, left : left + width] = patch[:height, :width]
        if rng.random() < 0.3:
            image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.003, 0.012) * side_px)
        return cv2.transform(image, np.full((3, 3), 1 / 3)) if rng.random() < 0.08 else image
