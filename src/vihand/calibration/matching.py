"""The glove against what cameras saw in free motion: clock offset, sites and mountings.

A sensor on a joint obeys R_world_joint(t) = R_world_sensorworld · reading(t) · R_sensor_ideal.
Each sensor has a world of its own, since its heading may count from anywhere.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares, linear_sum_assignment
from scipy.spatial.transform import Rotation

from vihand.calibration.guided import Mounting
from vihand.calibration.motion import GloveMotion, SeenMotion, rotvecs
from vihand.errors import InputError
from vihand.hand.skeleton import SITE_JOINTS, WRIST

JOINTS = {"wrist": WRIST} | SITE_JOINTS  # Cameras do not see the forearm, which follows the palm.
MIN_FRAMES = 90
MAX_OFFSET_S = 2.0
CAMERA_ERROR_RAD = np.radians(15)  # Larger disagreements count for less and less.
MIN_TURN_RAD = np.radians(2)  # The standard deviation of a sensor's second axis of turning
MIN_SITE_MARGIN = 0.02
MIN_LIKENESS = 0.4
PARTS = 5
BLOCK_S = 0.5  # The cameras' errors last about this long.

_MOVE = "Before the camera, turn the hand every way, and bend the digits briskly and one by one."


class ClockOffset(NamedTuple):
    offset_s: float  # To add to the glove's stamps
    sigma_s: float


class _Link(NamedTuple):
    R_world_sensorworld: np.ndarray
    R_sensor_ideal: np.ndarray

    def squares(self, readings: np.ndarray, joints: np.ndarray) -> np.ndarray:
        """Each frame's disagreement: its angle squared, while small."""
        return 3 - (self.R_world_sensorworld @ readings @ self.R_sensor_ideal * joints).sum((1, 2))


class Match:
    """Refuses a take in which the glove and the cameras show no common motion."""

    def __init__(self, glove: GloveMotion, seen: SeenMotion) -> None:
        if len(seen.stamps_ns) < MIN_FRAMES:
            raise InputError(
                f"The cameras saw the hand in {len(seen.stamps_ns)} frames, and {MIN_FRAMES} are "
                "needed. Keep it in view and well lit, and check --side."
            )
        self._glove = glove
        times_s = (seen.stamps_ns - glove.start_ns) / 1e9
        self._offset_s = _rough_offset_s(glove, times_s, seen.rotations)
        times_s = times_s - self._offset_s
        kept = np.all([glove.covers(times_s + s).all(axis=1) for s in (-0.06, 0, 0.06)], axis=0)
        if kept.sum() < MIN_FRAMES:
            raise InputError("A sensor was silent for most of the take. Try `vihand doctor`.")
        self._times_s, self._joints = times_s[kept], seen.rotations[kept]
        self._readings = glove.rotations(self._times_s)

    def clock(self) -> ClockOffset:
        """Each sensor is compared with the joint that it follows best, so sites may be wrong."""
        sites = list(SITE_JOINTS)
        joints = [self._joints[:, JOINTS[sites[k]]] for k in self._costs(sites).argmin(axis=1)]
        shift_s = 0.0
        for _ in range(6):
            readings = self._glove.rotations(self._times_s - shift_s).swapaxes(0, 1)
            rates = self._glove.rates_rad_s(self._times_s - shift_s).swapaxes(0, 1)
            errors, slopes = np.concatenate(list(map(_lag_terms, readings, rates, joints)), axis=2)
            weights = 1 / (np.maximum(3 * np.median(abs(errors), axis=0), 1e-3) ** 2 + errors**2)
            pulls, stiffness = (weights * errors * slopes).sum(axis=1), (weights * slopes**2).sum()
            step_s = -pulls.sum() / stiffness
            shift_s += 1.5 * step_s  # Reweighting falls short of the full step.
        blocks = np.bincount(((self._times_s - self._times_s[0]) // BLOCK_S).astype(int), pulls)
        sigma_s = np.linalg.norm(blocks) / stiffness + abs(step_s)
        return ClockOffset(float(self._offset_s + shift_s), float(sigma_s))

    def sites(self, worn: Sequence[str]) -> list[str]:
        """The site of each sensor, out of `worn`."""
        costs = self._costs(worn)
        if "wrist" in worn:  # Or the palm's sensor and the forearm's would tie.
            costs[:, list(worn).index("wrist")] *= 0.5
        chosen = linear_sum_assignment(costs)[1]
        own = costs[np.arange(len(chosen)), chosen]
        swapped = costs[:, chosen] + costs[:, chosen].T
        margins = swapped / (own[:, None] + own) - 1 + np.eye(len(own))
        if margins.min() < MIN_SITE_MARGIN:
            first, second = (worn[chosen[s]] for s in divmod(margins.argmin(), len(own)))
            raise InputError(
                f"The {first} and {second} sensors moved too much alike to tell apart. Bend each "
                "digit by itself, and the wrist too; or add --keep-sites if the sites are right."
            )
        return [worn[column] for column in chosen]

    def mountings(self, sites: Sequence[str]) -> dict[str, Mounting]:
        """Their uncertainty comes from leaving out each part of the take in turn."""
        step = max(1, len(self._readings) // 150)
        readings = self._readings[::step]
        joints = self._joints[::step, [JOINTS[site] for site in sites]]
        for sensor, site in enumerate(sites):
            if _second_turn_rad(readings[:, sensor]) < MIN_TURN_RAD:
                raise InputError(f"The {site} sensor turned about one axis at most. {_MOVE}")
        mountings, misfits_rad = _level_fit(readings, joints)
        part = np.arange(len(readings)) * PARTS // len(readings)
        others = [_level_fit(readings[part != k], joints[part != k])[0] for k in range(PARTS)]
        apart_rad = rotvecs(mountings.swapaxes(1, 2) @ np.array(others))
        sigmas_rad = np.sqrt((PARTS - 1) * apart_rad.var(axis=0).sum(axis=1))
        return dict(zip(sites, map(Mounting, mountings, misfits_rad, sigmas_rad)))

    def _costs(self, sites: Sequence[str]) -> np.ndarray:
        """(sensor, site): how badly each would fit."""
        pairs = [
            (self._readings[:, sensor], self._joints[:, JOINTS[site]])
            for sensor in range(len(self._glove.sensors))
            for site in sites
        ]
        costs = [_softened(_link(*pair).squares(*pair)).mean() for pair in pairs]
        return np.reshape(costs, (-1, len(sites)))


def _rough_offset_s(glove: GloveMotion, times_s: np.ndarray, rotations: np.ndarray) -> float:
    """By how much the whole hand turns, which needs neither sites nor mountings."""

    def activity(R: np.ndarray) -> np.ndarray:
        return np.linalg.norm(rotvecs(R[:-3].swapaxes(2, 3) @ R[3:]), axis=2).sum(axis=1)

    spans_s, middles_s = times_s[3:] - times_s[:-3], (times_s[3:] + times_s[:-3]) / 2
    unbroken = spans_s < 2 * np.median(spans_s)
    seen = (activity(rotations[:, list(SITE_JOINTS.values())]) / spans_s)[unbroken]
    felt = np.linalg.norm(glove.rates_rad_s(glove.times_s), axis=2).sum(axis=1)
    offsets_s, likeness = np.arange(-MAX_OFFSET_S, MAX_OFFSET_S, 0.01), []
    for offset_s in offsets_s:
        shifted = np.interp(middles_s[unbroken] - offset_s, glove.times_s, felt, np.nan, np.nan)
        both = np.isfinite(shifted)
        usable = both.mean() > 0.5 and shifted[both].std() > 0.1 and seen[both].std() > 0
        likeness.append(np.corrcoef(shifted[both], seen[both])[0, 1] if usable else 0.0)
    best = int(np.argmax(likeness))
    if likeness[best] < MIN_LIKENESS:
        raise InputError(
            f"The glove and the cameras show no common motion within {MAX_OFFSET_S:g} s of each "
            f"other. Check that they are on the same hand, and their clocks. {_MOVE}"
        )
    if np.compress(abs(offsets_s - offsets_s[best]) > 0.25, likeness).max() > 0.95 * likeness[best]:
        raise InputError(
            "The motion is too regular to line up. Vary its rhythm, and pause at times."
        )
    return float(offsets_s[best])


def _lag_terms(readings: np.ndarray, rates: np.ndarray, joints: np.ndarray) -> np.ndarray:
    """(2, N, 4): disagreements, and how each grows with the glove's delay.

    The cameras' slow errors would swamp the slow turns about y and z. So the disagreement counts
    about x, where digits bend quickly, and its change from frame to frame about all three axes.
    """
    world, mounting = _link(readings, joints)
    errors = rotvecs((world @ readings @ mounting).swapaxes(1, 2) @ joints)
    terms = np.array([errors, rates @ mounting])
    return np.concatenate([terms[..., :1], np.diff(terms, axis=1, prepend=terms[:, :1])], axis=2)


def _level_fit(readings: np.ndarray, joints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mountings and median misfits, given that the sensors' worlds differ in heading alone."""
    pairs = zip(readings.swapaxes(0, 1), joints.swapaxes(0, 1))
    worlds = np.array([_link(*pair).R_world_sensorworld for pair in pairs])
    R_world_level = Rotation.align_vectors([np.median(worlds[:, :, 2], axis=0)], [[0, 0, 1]])[0]
    level = R_world_level.inv().as_matrix() @ worlds
    headings_rad = np.arctan2(level[:, 1, 0] - level[:, 0, 1], level[:, 0, 0] + level[:, 1, 1])

    def solved(tilt_and_headings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        tilt = Rotation.from_rotvec([*tilt_and_headings[:2], 0])
        headings = Rotation.from_rotvec(np.outer(tilt_and_headings[2:], (0, 0, 1)))
        each = ((R_world_level * tilt * headings).as_matrix() @ readings).swapaxes(2, 3) @ joints
        means = _nearest_rotation(each.sum(axis=0))
        weights = _weights(3 - (each * means).sum(axis=(2, 3)))
        means = _nearest_rotation((each * weights[..., None, None]).sum(axis=0))
        return means, (each - means) / np.sqrt(2)

    def residuals(x: np.ndarray) -> np.ndarray:
        errors = solved(x)[1]
        squares = np.maximum((errors**2).sum(axis=(2, 3), keepdims=True), 1e-12)
        return (errors * np.sqrt(_softened(squares) / squares)).ravel()

    mountings, errors = solved(least_squares(residuals, np.r_[0, 0, headings_rad], ftol=1e-5).x)
    return mountings, np.median(np.linalg.norm(errors, axis=(2, 3)), axis=0)


def _link(readings: np.ndarray, joints: np.ndarray) -> _Link:
    """The agreement is bilinear in the two rotations, so a singular pair gives a start."""
    products = np.einsum("nil,njk->ijkl", joints, readings, optimize=True).reshape(9, 9)
    world = np.linalg.svd(products)[0][:, 0].reshape(3, 3)
    world, weights = _nearest_rotation(world * np.sign(np.linalg.det(world))), np.ones(len(joints))
    for _ in range(6):
        weighted = joints * weights[:, None, None]
        mounting = _nearest_rotation(((world @ readings).swapaxes(1, 2) @ weighted).sum(axis=0))
        world = _nearest_rotation((weighted @ (readings @ mounting).swapaxes(1, 2)).sum(axis=0))
        weights = _weights(_Link(world, mounting).squares(readings, joints))
    return _Link(world, mounting)


def _nearest_rotation(M: np.ndarray) -> np.ndarray:
    U, _, Vt = np.linalg.svd(M)
    U[..., 2] *= np.linalg.det(U @ Vt)[..., None]
    return U @ Vt


def _softened(squares: np.ndarray) -> np.ndarray:
    return np.log1p(squares / CAMERA_ERROR_RAD**2)


def _weights(squares: np.ndarray) -> np.ndarray:
    return 1 / (1 + squares / CAMERA_ERROR_RAD**2)


def _second_turn_rad(readings: np.ndarray) -> float:
    """How far the sensor's steadiest direction wanders. Under turns about one axis, it does not."""
    return float(np.sqrt(max(0, 1 - np.linalg.svd(readings.mean(axis=0))[1][0])))
