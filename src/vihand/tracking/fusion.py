"""Weighs the cameras against the glove, and decides when a fit may teach the calibration."""

from collections.abc import Sequence

import numpy as np
from numba import njit

from vihand.geometry.rotations import multiply, rotvec_from_matrix
from vihand.hand.kinematics import Linkage, Posture
from vihand.hand.skeleton import mirror
from vihand.hand.wearer import Wearer
from vihand.solver.evidence import (
    NO_READINGS,
    NO_VIEWS,
    Prior,
    Readings,
    Views,
    angle_information,
    angle_prior,
    stack_views,
)
from vihand.solver.fit import FIXED_CALIBRATION, Fit, fit, posture_of
from vihand.solver.shape import adjustable_hand
from vihand.solver.state import (
    ANGLES,
    POSE_SIZE,
    ROTATION,
    SENSOR_JOINTS,
    Calibration,
    Pose,
    shaped_linkage,
)
from vihand.solver.terms import sensed_rotation
from vihand.tracking.calibrator import Calibrator
from vihand.tracking.glove import GloveMoment
from vihand.tracking.offsets import LandmarkOffsets
from vihand.tracking.sighting import Sighting
from vihand.vifnet.imu_window import reference_site
from vihand.vifnet.runtime import Student

CAMERA_STEPS, GLOVE_STEPS = 3, 2

# A hand held still repeats the same errors, so a fit teaches by how new its pose is.
_NEW_POSE_RAD, _LESSON_PERIOD_S, _STILL_WEIGHT = 0.5, 0.2, 0.1
_LARGEST_CREDIT = 12.0  # In lessons: how much disagreement an established alignment outlasts
_CONFLICT_RAD = np.radians(55)
_CLEAR_VIEW = 0.06  # Of `Sighting.doubt`. A hand that is seen worse teaches less.
_FROZEN_CHANGE_RAD = 0.25
_DOUBTED_VIEW = 0.1
_STUDENT_ROTATION_INFORMATION = np.eye(3) / np.radians(25) ** 2


class Fusion:
    def __init__(self, wearer: Wearer, measured: bool, side: str, student: Student) -> None:
        self.hand, self.calibrator = adjustable_hand(wearer, side), Calibrator(shape_known=measured)
        self._mirror, self._student = mirror(side), student
        self._student_information = np.eye(POSE_SIZE) * 1e8  # A glove cannot move the wrist.
        self._student_information[ROTATION:ANGLES, ROTATION:ANGLES] = _STUDENT_ROTATION_INFORMATION
        self._student_information[ANGLES:, ANGLES:] = angle_information(
            student.record.angle_covariance_rad2, 1.0
        )
        self._offsets = LandmarkOffsets() if measured else None
        self._lesson: tuple[int, Pose] | None = None
        self._credit = 0.0
        self._seen_at_rest: Pose | None = None
        self._frozen = False
        self.suspects_cameras = False  # Whether they had better search for the hand again

    @property
    def linkage(self) -> Linkage:
        return shaped_linkage(self.hand, self.calibrator.calibration.shape)

    def features(self, moment: GloveMoment) -> np.ndarray:
        trusted = self.calibrator.trusted(moment)
        return trusted.features(self.calibrator.calibration, self._mirror)

    def glove_returned(self) -> None:
        """After a silence a sensor may have restarted, with a new heading."""
        self._credit = 0.0
        self.calibrator.doubt_headings()

    def unless_frozen(self, moment: GloveMoment | None, seen: Pose | None) -> GloveMoment | None:
        """A glove that repeats itself while the cameras see the hand move is no evidence."""
        if moment is None or not moment.repeating:
            self._seen_at_rest, self._frozen = None, False
        elif seen is not None:
            self._seen_at_rest = self._seen_at_rest or seen
            self._frozen |= _change_rad(self._seen_at_rest, seen) > _FROZEN_CHANGE_RAD
        return None if self._frozen else moment

    def with_cameras(self, sightings: Sequence[Sighting], moment: GloveMoment | None) -> Fit:
        best, calibrator = sightings[0], self.calibrator
        views = raw_views = stack_views([sighting.view for sighting in sightings])
        prior = angle_prior(best.pose, best.information)
        proposed = posture_of(self.hand, best.pose, calibrator.calibration.shape)
        if self._offsets:
            views = self._offsets.corrected(raw_views, proposed)
        elapsed_s, weight = self._lesson_due(best.stamp_ns, best.pose)
        weight *= min(1.0, _CLEAR_VIEW / best.doubt) ** 4

        readings, self.suspects_cameras = NO_READINGS, False
        if moment is not None and any(moment.present.tolist()[1:]):
            if not self._reconcile(views, calibrator.readings(moment), prior, proposed, weight):
                self.suspects_cameras = weight > 0
                return self._against_cameras(views, moment, best.pose.wrist_m)
            readings = calibrator.readings(moment)
        if not weight:
            return self._fit(views, readings, prior)

        metric = len(sightings) > 1 or bool(views.depth_weights.any())
        information = calibrator.information(elapsed_s, weight, metric)
        result = self._fit(views, readings, prior, information)
        calibrator.learn(result, weight, metric)
        if self._offsets:
            self._offsets.learn(raw_views, result, weight)
        return result

    def with_glove(self, moment: GloveMoment, wrist_m: np.ndarray, teach_ns: int | None) -> Fit:
        """In the rig's world once aligned, else in the glove's. Learns headings at `teach_ns`."""
        calibrator = self.calibrator
        readings, prior = calibrator.readings(moment), self._student_prior(moment, wrist_m)
        if teach_ns is None:
            return self._fit(NO_VIEWS, readings, prior, steps=GLOVE_STEPS)
        if calibrator.has_new_sensors(readings):
            # Whatever a finger does, the axis that it bends about stays near the palm's.
            flat = prior.pose._replace(angles_rad=np.zeros_like(prior.pose.angles_rad))
            posture = posture_of(self.hand, flat, calibrator.calibration.shape)
            calibrator.find_headings(readings, posture, axes=slice(1))
            prior = self._student_prior(moment, wrist_m)
        if not (weight := self._lesson_due(teach_ns, prior.pose)[1]):
            return self._fit(NO_VIEWS, readings, prior, steps=GLOVE_STEPS)
        result = self._fit(
            NO_VIEWS, readings, prior, calibrator.heading_information(weight), GLOVE_STEPS
        )
        calibrator.learn_headings(result.calibration)
        return result

    def _reconcile(
        self, views: Views, readings: Readings, prior: Prior, proposed: Posture, weight: float
    ) -> bool:
        """Align the glove where that is needed. False if it contradicts the cameras, and wins.

        It wins for as long as it had agreed with them before.
        """
        calibrator, conflict = self.calibrator, False
        if calibrator.aligned:
            apart_rad = _disagreement_rad(calibrator.calibration, readings, proposed.rotations)
            conflict = apart_rad > _CONFLICT_RAD
            self._credit = min(self._credit + (-weight if conflict else weight), _LARGEST_CREDIT)
        realign = not calibrator.aligned or self._credit < 0
        if realign or (weight and not conflict and calibrator.has_new_sensors(readings)):
            seen = self._fit(views, NO_READINGS, prior).posture
            if realign:
                calibrator.align(readings, seen)
                self._credit, conflict = 0.0, False
            calibrator.find_headings(readings, seen, axes=slice(3))
        return not conflict

    def _against_cameras(self, views: Views, moment: GloveMoment, wrist_m: np.ndarray) -> Fit:
        """The glove gives the pose, and the cameras little but its place."""
        doubted = views._replace(
            point_weights=_DOUBTED_VIEW * views.point_weights, slope_weights=0 * views.slope_weights
        )
        prior = Prior(self._student_prior(moment, wrist_m).pose, self._student_information.copy())
        prior.information[:ROTATION, :ROTATION] = np.eye(3) / 0.05**2
        return self._fit(doubted, self.calibrator.readings(moment), prior)

    def _student_prior(self, moment: GloveMoment, wrist_m: np.ndarray) -> Prior:
        calibration = self.calibrator.calibration
        trusted = self.calibrator.trusted(moment)
        angles_rad, R_reference_wrist = self._student.estimate(
            trusted.features(calibration, self._mirror)
        )
        if site := reference_site(trusted.present):
            readings = Readings(moment.R_glove_sensor[1:, 0].copy(), NO_READINGS.weights)
            R_world_reference = sensed_rotation(calibration, readings, site - 1)
        else:  # The forearm's sensor has no calibration of its own.
            R_world_reference = calibration.R_world_glove @ moment.R_glove_sensor[0, 0]
        pose = Pose(wrist_m, multiply(R_world_reference, R_reference_wrist), angles_rad)
        return Prior(pose, self._student_information)

    def _lesson_due(self, stamp_ns: int, pose: Pose) -> tuple[float, float]:
        """The time since the last lesson, and this one's weight: 0 if it is too soon."""
        elapsed_s, weight = 0.0, 1.0
        if self._lesson is not None:
            last_ns, last = self._lesson
            if (elapsed_s := abs(stamp_ns - last_ns) / 1e9) < _LESSON_PERIOD_S:
                return elapsed_s, 0.0
            weight = min(1.0, _STILL_WEIGHT + _change_rad(last, pose) / _NEW_POSE_RAD)
        self._lesson = stamp_ns, pose
        return elapsed_s, weight

    def _fit(
        self,
        views: Views,
        readings: Readings,
        prior: Prior,
        information: np.ndarray = FIXED_CALIBRATION,
        steps: int = CAMERA_STEPS,
    ) -> Fit:
        calibration = self.calibrator.calibration
        return fit(self.hand, prior.pose, calibration, views, readings, prior, information, steps)


def _change_rad(before: Pose, after: Pose) -> float:
    turn_rad = np.linalg.norm(rotvec_from_matrix(before.R_world_wrist.T @ after.R_world_wrist))
    return turn_rad + np.abs(after.angles_rad - before.angles_rad).mean()


@njit(cache=True)
def _disagreement_rad(calibration: Calibration, readings: Readings, rotations: np.ndarray) -> float:
    """How far the median sensor is turned from the joint that it sits on."""
    apart_rad = []
    for sensor, joint in enumerate(SENSOR_JOINTS):
        if readings.weights[sensor, 0] > 0:
            R = sensed_rotation(calibration, readings, sensor)
            apart_rad.append(
                np.sqrt((rotvec_from_matrix(multiply(R.T, rotations[joint])) ** 2).sum())
            )
    return np.median(np.array(apart_rad))
