"""Learns what drifts or was never measured, while tracking.

That is the hand's shape, the turn between the glove's world and the rig's, and each sensor's
heading and mounting. It is a Kalman filter whose update is the solver's own fit.
"""

import math

import numpy as np
from numba import njit

from vihand.hand.kinematics import Posture
from vihand.solver import state
from vihand.solver.equations import inverse_of
from vihand.solver.evidence import Readings
from vihand.solver.fit import Fit
from vihand.solver.shape import SCALE
from vihand.solver.state import SENSOR_COUNT, SENSOR_JOINTS, Calibration, neutral_calibration
from vihand.tracking.glove import GloveMoment


def _block(start: int, stop: int) -> slice:
    return slice(start - state.POSE_SIZE, stop - state.POSE_SIZE)


_SHAPE = _block(state.SHAPE, state.GLOVE_TURN)
_TURN = _block(state.GLOVE_TURN, state.HEADINGS)
_HEADINGS = _block(state.HEADINGS, state.MOUNTINGS)
_MOUNTINGS = _block(state.MOUNTINGS, state.SIZE)
_SIZE = state.SIZE - state.POSE_SIZE
_PINNED = 1e8

# Standard deviations about each joint's x, y and z. A finger's roll says little of its bones.
_READING_SIGMAS_RAD = np.radians([(3, 3, 3), (5, 20, 5), *[(5, 12, 5)] * 4])
_MOUNTING_SIGMAS_RAD = np.radians([(2, 2, 2), (2, 15, 2), *[(2, 2, 2)] * 4])
_HEADING_SIGMA_RAD, _UNKNOWN_RAD = np.radians(2), np.radians(25)
# Random walks, per square root of a second.
_HEADING_WALK_RAD, _MOUNTING_WALK_RAD, _SHAPE_WALK = np.radians(0.25), np.radians(0.03), 0.005
_SUSPECT_WALK_RAD = np.radians(12)
_GLOVE_ONLY_HEADING_STEP_RAD = np.radians(1.2)

_SUSPECT_SIGMAS, _SUSPICION_GAIN = 2.5, 0.3
_OWN_HEADING_RAD = np.radians(45)


class Calibrator:
    def __init__(self, shape_known: bool) -> None:
        self.calibration = neutral_calibration()
        self.aligned = False  # Whether the turn between the glove and the rig is known
        self._headed = np.zeros(SENSOR_COUNT, bool)
        self._misfits = np.zeros(SENSOR_COUNT)  # Running means, in standard deviations
        self._covariance = np.zeros((_SIZE, _SIZE))
        self._walks = np.zeros(_SIZE)
        self._walks[_HEADINGS], self._walks[_MOUNTINGS] = _HEADING_WALK_RAD, _MOUNTING_WALK_RAD
        self._walks[_SHAPE] = 0 if shape_known else _SHAPE_WALK
        self._forget(_SHAPE, _PINNED**-0.5 if shape_known else 1.0)
        self._forget_glove()

    def trusted(self, moment: GloveMoment) -> GloveMoment:
        """Without the sensors that keep disagreeing with everything else, unless all do."""
        if max(self._misfits.tolist()) <= 2 * _SUSPECT_SIGMAS:
            return moment
        present = moment.present & np.r_[True, self._misfits <= 2 * _SUSPECT_SIGMAS]
        return moment._replace(present=present) if present.any() else moment

    def readings(self, moment: GloveMoment) -> Readings:
        weights = _reading_weights(moment.present, self._misfits)
        return Readings(moment.R_glove_sensor[1:, 0].copy(), weights)

    def align(self, readings: Readings, posture: Posture) -> None:
        """Start the glove's calibration afresh from one posture that a camera saw."""
        self.calibration = neutral_calibration()._replace(shape=self.calibration.shape)
        self._forget_glove()
        first = np.flatnonzero(readings.weights[:, 0])[0]
        R_world_glove = posture.rotations[SENSOR_JOINTS[first]] @ readings.R_glove_sensor[first].T
        self.calibration = self.calibration._replace(R_world_glove=R_world_glove)
        self.aligned = True

    def doubt_headings(self) -> None:
        self._headed[:] = False

    def has_new_sensors(self, readings: Readings) -> bool:
        return False in self._headed.tolist() and bool(readings.weights[~self._headed].any())

    def find_headings(self, readings: Readings, posture: Posture, axes: slice) -> None:
        """Some sensors count their heading from wherever they were switched on.

        `axes` are those of the joints' frames that `posture` can be trusted for.
        """
        for sensor in np.flatnonzero(~self._headed & (readings.weights[:, 0] > 0)):
            target = self.calibration.R_world_glove.T @ posture.rotations[SENSOR_JOINTS[sensor]]
            M = target[:, axes] @ readings.R_glove_sensor[sensor][:, axes].T
            along, across = M[0, 0] + M[1, 1], M[1, 0] - M[0, 1]
            if np.hypot(along, across) < 0.6:
                continue  # These axes stand upright and show no heading; try again later.
            self._headed[sensor], heading_rad = True, np.arctan2(across, along)
            change_rad = math.remainder(
                heading_rad - self.calibration.headings_rad[sensor], math.tau
            )
            if abs(change_rad) > _OWN_HEADING_RAD:
                self.calibration.headings_rad[sensor] = heading_rad
                index = _HEADINGS.start + sensor
                self._forget(slice(index, index + 1), _UNKNOWN_RAD)

    def information(self, elapsed_s: float, weight: float, metric: bool) -> np.ndarray:
        """What to give the fit, so that its evidence counts `weight` times.

        Only `metric` evidence, from depth or several views, may change the hand's size.
        """
        walks = self._walks.copy()
        suspect = self._misfits > _SUSPECT_SIGMAS
        walks[_HEADINGS][suspect] = walks[_MOUNTINGS].reshape(-1, 3)[suspect] = _SUSPECT_WALK_RAD
        information = inverse_of(self._covariance + np.diag(walks**2 * min(elapsed_s, 60)))
        information[SCALE, SCALE] += 0 if metric else _PINNED
        return information / weight

    def learn(self, fit: Fit, weight: float, metric: bool) -> None:
        """Take in a fit that was given `information` with the same arguments."""
        information = fit.calibration_information * weight
        information[SCALE, SCALE] -= 0 if metric else _PINNED
        self.calibration, self._covariance = fit.calibration, inverse_of(information)
        self._misfits += _SUSPICION_GAIN * (np.minimum(fit.sensor_misfits, 12) - self._misfits)

    def heading_information(self, weight: float) -> np.ndarray:
        """With no camera, only the fingers' headings show, by what a hand cannot do."""
        information = np.full(_SIZE, _PINNED)
        information[_HEADINGS][1:] = 1 / (weight * _GLOVE_ONLY_HEADING_STEP_RAD**2)
        return np.diag(information)

    def learn_headings(self, calibration: Calibration) -> None:
        self.calibration = self.calibration._replace(headings_rad=calibration.headings_rad)
        self._misfits *= 1 - _SUSPICION_GAIN / 10

    def _forget_glove(self) -> None:
        self._forget(_TURN, _UNKNOWN_RAD)
        self._forget(_HEADINGS, _HEADING_SIGMA_RAD)
        self._forget(_MOUNTINGS, _MOUNTING_SIGMAS_RAD.ravel())
        self._headed[:], self._misfits[:] = False, 0

    def _forget(self, block: slice, sigmas: float | np.ndarray) -> None:
        self._covariance[block] = self._covariance[:, block] = 0
        np.fill_diagonal(self._covariance[block, block], np.square(sigmas))


@njit(cache=True)
def _reading_weights(present: np.ndarray, misfits: np.ndarray) -> np.ndarray:
    weights = 1 / _READING_SIGMAS_RAD
    for sensor, misfit in enumerate(misfits):
        for axis in range(3):
            weights[sensor, axis] *= present[1 + sensor] / max(1, misfit / _SUSPECT_SIGMAS) ** 2
    return weights
