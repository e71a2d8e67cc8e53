"""What is drawn of a person: skin, arm and sleeve, and a glove with its hardware.

Everything is built for a right hand on a straight arm, each vertex in the frame of the joint that
carries it. The arm belongs to the wrist and runs down its negative y.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from vihand.hand.model import HandModel, load_hand_model
from vihand.hand.skeleton import TIPS
from vihand.sim import colours, patterns
from vihand.sim.mesh import (
    Colour,
    Material,
    Mesh,
    Part,
    block_rings,
    curve,
    loft,
    merge,
    tube_rings,
)
from vihand.sim.raster import vertex_normals

ELBOW_M = 0.26
# The arm's width and thickness along its length, as multiples of the wrist's.
_STATIONS_M = np.array(
    [0, 0.025, 0.04, 0.07, 0.11, 0.16, 0.21, 0.25, 0.28, 0.32, 0.4, 0.5, 0.6, 0.75]
)
_GIRTHS = np.array([1, 1.02, 1.05, 1.15, 1.35, 1.58, 1.68, 1.62, 1.62, 1.7, 1.85, 1.95, 2.2, 3])


class _Anatomy(NamedTuple):
    """Facts about the open hand's vertices that hold for every person."""

    normals: np.ndarray
    smoothing_m: np.ndarray  # Irons out nails and folds
    wrist_ring: np.ndarray  # The open edge, anticlockwise as seen from the elbow
    tipness: np.ndarray  # 1 at the fingertips, fading over a few centimetres
    palmness: np.ndarray
    bones: np.ndarray  # 0 on the palm, then 1 to 3 along a digit


class Outfit:
    """`surface_m` is the dressed hand at rest, and `carriers` the joints of all later vertices.

    `seam` pairs the arm's first vertices with the hand's last. `colour` fixes the hand's own.
    """

    def __init__(
        self, rng: np.random.Generator, person: HandModel, gloved: bool, colour: Colour | None
    ) -> None:
        self._rng, self._person = rng, person
        self._skin = colours.skin_colour(rng) if gloved or colour is None else colour
        self._parts: list[Part] = []
        self._carriers: list[np.ndarray] = []
        self._build = rng.uniform(0.8, 1.2)
        self._finish = Material(
            gloss=rng.uniform(0.01, 0.13),
            bump=rng.uniform(0.02, 0.08),
            mottle=rng.uniform(0.008, 0.035),
            grain=rng.uniform(0.7, 1.5),
            glow=rng.uniform(0.3, 1.2),
        )
        self.surface_m = person.template_m + _anatomy().normals * rng.uniform(-0.0006, 0.0012)
        self._wrist_m = self.surface_m[_anatomy().wrist_ring]
        if gloved:
            self._add_glove(colours.glove_colour(rng) if colour is None else colour)
        else:
            self._add_bare_hand()
        ring = _anatomy().wrist_ring[:0] if gloved else _anatomy().wrist_ring  # A cuff hides it.
        first = sum(len(part.vertices_m) for part in self._parts)
        self.seam = first + np.arange(len(ring)), ring
        self._add_arm()
        self.mesh: Mesh = merge(self._parts)
        self.carriers = np.concatenate(self._carriers)

    def _add(self, part: Part, carriers: int | np.ndarray = 0) -> None:
        self._parts.append(part)
        self._carriers.append(np.full(len(part.vertices_m), carriers))

    def _add_hand(self, colour: np.ndarray, finish: Material) -> None:
        flat = patterns.layout()
        paint = np.empty((len(self.surface_m), 6))
        paint[:, :3], paint[:, 3:5], paint[:, 5] = colour, flat.vertices_m, flat.backness
        self._parts.append(Part(self.surface_m, self._person.faces, paint, finish))

    def _add_bare_hand(self) -> None:
        rng, skin, anatomy = self._rng, self._skin, _anatomy()
        palm = skin + rng.uniform(0.25, 0.65) * (np.array([0.9, 0.7, 0.63]) - skin)
        colour = skin + anatomy.palmness * (palm - skin)
        colour *= 1 - anatomy.tipness * (rng.uniform(0, 0.13) * np.array([0.1, 1, 0.9]))
        creases = (*skin * (0.62, 0.48, 0.46), rng.uniform(0.25, 0.8))
        nails = (*np.add(palm, (0.95, 0.78, 0.78)) / 2, rng.uniform(0.6, 1))
        if rng.random() < 0.08:
            nails = (*colours.any_colour(rng), 1.3)
        pattern = patterns.random_pattern(rng, patterns.SKIN)
        self._add_hand(
            colour, self._finish._replace(pattern=pattern, ink_a=creases, ink_b=nails, is_hand=True)
        )
        if rng.random() < 0.2:  # A watch or a bracelet
            start_m = rng.uniform(0.018, 0.04)
            self._add_band(
                start_m, start_m + rng.uniform(0.005, 0.025), 0.003, *self._hardware(0.5)
            )
        if rng.random() < 0.1:
            path_m = np.outer([0.026, 0.031], (0, 1, 0))
            ring_m = tube_rings(path_m, np.full(2, 0.0105), 10)
            self._add(loft(ring_m, colours.any_colour(rng), Material(gloss=0.8, is_hand=True)), 13)

    def _add_glove(self, cloth: Colour) -> None:
        rng, anatomy = self._rng, _anatomy()
        thickness_m = rng.uniform(0.0006, 0.0045)
        folds = np.sin(self.surface_m @ rng.normal(0, (90, 170, 90), (2, 3)).T).sum(
            1, keepdims=True
        )
        padding_m = (
            thickness_m + rng.uniform(0, 0.0007) * folds + rng.uniform(0, 0.002) * anatomy.tipness
        )
        colour = np.tile(cloth, (len(padding_m), 1))
        if rng.random() < 0.08:  # Fingerless
            bare = anatomy.bones >= rng.integers(2, 4)
            colour[bare], padding_m[bare] = self._skin, 0
        self.surface_m = self.surface_m + anatomy.smoothing_m + anatomy.normals * padding_m
        panels = colours.mostly_dark_colour(rng, 0.6)
        finish = Material(
            gloss=0.15 * rng.random() ** 4 + 0.004,
            bump=rng.uniform(0.03, 0.3),
            mottle=rng.uniform(0, 0.1),
            grain=rng.uniform(0.4, 1.5),
        )
        pattern = patterns.random_pattern(rng, patterns.GLOVE)
        pads, seams = (
            (*panels, rng.random() < 0.3),
            (*colours.any_colour(rng), rng.uniform(-1, 1) ** 4),
        )
        self._add_hand(
            colour, finish._replace(pattern=pattern, ink_a=pads, ink_b=seams, is_hand=True)
        )
        self._add_band(0.004, rng.uniform(0.025, 0.09), thickness_m + 0.001, cloth, finish)
        if rng.random() < 0.88:
            self._add_hardware(thickness_m)

    def _hardware(self, dark: float = 0.8, is_hand: bool = False) -> tuple[Colour, Material]:
        finish = Material(gloss=0.3 * self._rng.random() ** 3, mottle=0.03, is_hand=is_hand)
        return colours.mostly_dark_colour(self._rng, dark), finish

    def _block_m(self, smallest_m: tuple[float, ...], largest_m: tuple[float, ...]) -> np.ndarray:
        shape = block_rings(
            (0.2, 0.4, 1.0)[self._rng.integers(3)], (0.2, 0.5)[self._rng.integers(2)]
        )
        return shape * self._rng.uniform(smallest_m, largest_m)

    def _add_hardware(self, glove_m: float) -> None:
        rng, wearer = self._rng, self._person.wearer
        hub_m = np.array([rng.normal(0.004, 0.003), rng.uniform(0.035, 0.062), 0.018 + glove_m])
        if rng.random() < 0.8:  # The puck on the back of the hand
            puck_m = self._block_m((0.012, 0.012, 0.005), (0.029, 0.031, 0.015))
            self._add(loft(puck_m + hub_m + (0, 0, 0.003), *self._hardware(is_hand=True)))
            if rng.random() < 0.4:  # Its label or its lamp
                label_m = self._block_m((0.002, 0.002, 0.001), (0.011, 0.009, 0.001))
                label_m += np.add(hub_m, (0, 0, 0.003 + puck_m[..., 2].max()))
                self._add(loft(label_m, *self._hardware(0, is_hand=True)))
        if rng.random() < 0.75:  # The strap, and the box on it
            start_m, width_m, strap_m = rng.uniform((0.012, 0.018, 0.003), (0.07, 0.05, 0.008))
            self._add_band(start_m, start_m + width_m, glove_m + strap_m, *self._hardware())
            if rng.random() < 0.65:
                box_m = self._block_m((0.013, 0.013, 0.006), (0.028, 0.033, 0.014))
                place_m = (0, -start_m - width_m / 2 - 0.008, 0.027 + glove_m + strap_m)
                self._add(loft(box_m + place_m, *self._hardware()))
        colour, finish = self._hardware(is_hand=True)
        if rng.random() < 0.7:  # Sensors on the nails, or on the bones before them
            lump_m = self._block_m((0.005, 0.006, 0.003), (0.0085, 0.011, 0.006))[
                [0, 1, 3, 4, 6, 7]
            ]
            for bone in ((2,), (2,), (2,), (1,), (0, 2))[rng.integers(5)]:
                for digit, length_m in enumerate(wearer.bone_lengths_m[:, bone]):
                    place_m = (0, 0.65 * length_m, 0.011 - 0.002 * bone + glove_m)
                    self._add(loft(lump_m + place_m, colour, finish), 4 * digit + 1 + bone)
        if rng.random() < 0.5:  # A wire along each digit
            radii_m, slack_m = np.full(5, rng.uniform(0.0008, 0.002)), rng.uniform(0, 0.008)
            for digit, knuckle_m in enumerate(wearer.knuckles_m):
                path_m = np.zeros((5, 3))
                path_m[:, 2] = np.array([0.013, 0.013, 0.012, 0.011, 0.007]) + glove_m + slack_m / 2
                path_m[:, 1] = np.arange(
                    5
                )  # Only to aim the rings; each then sits at its own joint.
                wire_m = tube_rings(path_m, radii_m, 4)
                wire_m[..., 1] = np.c_[[0, 0, 0.01, 0, 0.008]]
                wire_m[0] += hub_m * (1, 1, 0.3)
                wire_m[1] += knuckle_m * (1, 1, 0) + (0, 0, 0.003 + slack_m)
                carriers = np.repeat([0, 0, 4 * digit + 1, 4 * digit + 2, 4 * digit + 3], 4)
                self._add(loft(wire_m, colour, finish), carriers)
        for _ in range(rng.integers(3)):  # Cables, up the arm or hanging off it
            steps_m = rng.normal(
                [[0, -0.04, 0.03], [0, -0.08, 0], [0, -0.2, 0]], [[0.015], [0.04], [0.13]]
            )
            path_m = curve(np.cumsum([hub_m, *steps_m], axis=0))
            cable_m = tube_rings(path_m, np.full(len(path_m), rng.uniform(0.001, 0.003)), 5)
            self._add(loft(cable_m, *self._hardware(0.7)))

    def _arm_rings(self, stations_m: np.ndarray, padding_m: np.ndarray) -> np.ndarray:
        centre_m = self._wrist_m.mean(axis=0)
        outline_m = (self._wrist_m - centre_m) * (1, 0, 1)
        growth = (np.interp(stations_m, _STATIONS_M, _GIRTHS) - 1) * self._build
        radii_m = np.linalg.norm(outline_m, axis=1, keepdims=True)
        extra_m = 0.023 * growth[:, None, None] + padding_m
        rings_m = centre_m + outline_m * (1 + extra_m / radii_m)
        rings_m[..., 1] = -stations_m[:, None]
        return rings_m

    def _add_band(
        self,
        start_m: float,
        end_m: float,
        padding_m: float,
        colour: Colour,
        finish: Material,
    ) -> None:
        stations_m = start_m + (end_m - start_m) * np.array([0, 0.02, 0.25, 0.5, 0.98, 1])
        paddings_m = np.array([-0.002, *[padding_m] * 4, -0.002])[:, None, None]
        self._add(loft(self._arm_rings(stations_m, paddings_m), colour, finish))

    def _add_arm(self) -> None:
        rng = self._rng
        cuff_m = rng.uniform(0.015, 0.12) if rng.random() < 0.45 else rng.uniform(0.15, 0.5)
        stations_m = _STATIONS_M[: np.searchsorted(_STATIONS_M, cuff_m) + 2]
        arm_m = self._arm_rings(stations_m, np.zeros(1))
        arm_m[0] = self._wrist_m
        self._add(loft(arm_m, self._skin, self._finish))

        stations_m = np.array([cuff_m + 0.002, cuff_m, *_STATIONS_M[cuff_m + 0.005 < _STATIONS_M]])
        folds_m = rng.normal(0, 0.0017, (len(stations_m), len(self._wrist_m), 1))
        padding_m = (
            rng.uniform(0.006, 0.018) + folds_m + rng.normal(0, 0.001, (len(stations_m), 1, 1))
        )
        padding_m[0] = -0.002
        cloth = Material(
            patterns.random_pattern(rng, patterns.CLOTH),
            colours.random_ink(rng, 0.25),
            colours.random_ink(rng, 0.25),
            bump=rng.uniform(0.1, 0.4),
            mottle=rng.uniform(0, 0.08),
            grain=rng.uniform(0.2, 0.6),
        )
        colour = colours.mostly_dark_colour(rng, 0.35)
        self._add(loft(self._arm_rings(stations_m, padding_m), colour, cloth))


@cache
def _anatomy() -> _Anatomy:
    hand = load_hand_model()
    vertices_m, faces = hand.template_m, hand.faces
    edges = sparse.csr_matrix((np.ones(faces.size), (faces.ravel(), faces[:, [1, 2, 0]].ravel())))
    ring = np.unique((edges - edges.T).nonzero()[0])
    x_m, _, z_m = (vertices_m[ring] - vertices_m[ring].mean(axis=0)).T
    smooth_m, backness = vertices_m, patterns.layout().backness[:, None]
    for _ in range(3):
        smooth_m, backness = (edges @ x / np.asarray(edges.sum(1)) for x in (smooth_m, backness))
    smooth_m[ring] = vertices_m[ring]
    to_tip_m = np.linalg.norm(vertices_m[:, None] - hand.rest_joints_m[TIPS], axis=-1).min(axis=1)
    palmness = np.clip(0.3 - 1.3 * backness[:, 0], 0, 1)
    palmness *= np.clip(vertices_m[:, 1] / 0.015 + 0.5, 0, 1)
    bones = hand.weights.argmax(axis=1)
    return _Anatomy(
        vertex_normals(smooth_m, faces),
        smooth_m - vertices_m,
        ring[np.argsort(np.arctan2(z_m, x_m))],
        np.exp(-to_tip_m / 0.025)[:, None],
        palmness[:, None],
        np.where(bones > 0, (bones - 1) % 3 + 1, 0),
    )
