"""The annotator's jobs. Each reads the session from the disk, so any worker can take it."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from vihand.annotation.body import Body
from vihand.annotation.bumps import leave_out_bumped
from vihand.annotation.colour import Networks
from vihand.annotation.lookout import Lookout
from vihand.annotation.moment import Moment, energy, linearise
from vihand.annotation.motion import fit_build, fit_motion
from vihand.annotation.report import ChunkReport, chunk_report_path
from vihand.annotation.slack import slack_m
from vihand.dataset import Label, Labelling, Session, SessionWriter
from vihand.dataset.files import save_json
from vihand.dataset.layout import recording_path
from vihand.hand.model import load_hand_model
from vihand.hand.skeleton import ANGLE_LIMITS_RAD
from vihand.hand.wearer import Wearer
from vihand.solver.jacobians import joint_jacobians
from vihand.solver.state import POSE_SIZE
from vihand.tracking.calibrator import Calibrator
from vihand.tracking.glove import GloveHistory

_MARGIN_ROWS = 3  # Fitted on each side of a chunk and dropped, so that chunks join smoothly
_MEASURED_SHARE = 0.8  # The worst fits would mislead the measurement.
_UNIT_ENERGY_M = 0.005


@dataclass(frozen=True)
class Setup:
    session: Path
    model: Path | None
    depth_model: Path
    digest: str  # Of both models' files

    def networks(self, side: str) -> Networks:
        return _networks(self, side, threading.get_ident())


@lru_cache(maxsize=16)
def _networks(setup: Setup, side: str, thread: int) -> Networks:
    """A compiled network serves one thread."""
    return Networks(side, setup.model, setup.depth_model)


def body_of(labelling: Labelling, side: str) -> Body:
    return Body(labelling.load_model(side), labelling.wearer, labelling.settings.get("flesh"))


def look_at(setup: Setup, labelling: Labelling, rows: Sequence[int]) -> list[Moment]:
    session = Session(setup.session)
    found = _look(setup, session, body_of(labelling, session.info.side), rows)
    return list(found.values())


def measure(
    labelling: Labelling, side: str, moments: list[Moment], bones: Wearer | None = None
) -> tuple[Wearer, np.ndarray]:
    """The person's flesh, and their `bones` unless those are given."""
    body = Body(load_hand_model(side, labelling.mano), bones or labelling.wearer)
    moments = [replace(moment) for moment in moments]
    leave_out_bumped(body, moments)
    energies = np.array([moment.first_energy for moment in moments])
    good = energies <= np.quantile(energies, _MEASURED_SHARE)
    body = fit_build(body, [x for x, kept in zip(moments, good) if kept], flesh_only=bool(bones))
    return bones or body.wearer, body.flesh


def label_chunk(setup: Setup, writer: SessionWriter, chunk: int) -> None:
    session, labelling = Session(setup.session), writer.labelling
    assert labelling is not None
    body, first = body_of(labelling, session.info.side), chunk * session.info.chunk_frames
    rows = range(first, first + len(session.recording(chunk).stamp_ns))
    chunks = [k for k in range(chunk - 1, chunk + 2) if recording_path(session.path, k).exists()]
    end = chunks[-1] * session.info.chunk_frames + len(session.recording(chunks[-1]).stamp_ns)
    wider = range(max(first - _MARGIN_ROWS, 0), min(rows.stop + _MARGIN_ROWS, end))

    found, bumped_m = _look(setup, session, body, wider), {}
    if moments := list(found.values()):
        glove = _put_on_glove(session, chunks, body, moments) if labelling.imus_helped else None
        if any(view.lag_s for moment in moments for view in moment.views):
            fit_motion(body, moments)  # Or a late camera would pass for a bumped one.
        bumped_m = leave_out_bumped(body, moments)
        fit_motion(body, moments, glove)
    slack = dict(zip(found, slack_m(body, moments)))
    labels = [label_of(body, found[x], slack[x], bumped_m) if x in found else None for x in rows]
    save_json(chunk_report_path(session.path, chunk), ChunkReport(bumped_m=bumped_m))
    writer.write_labels(chunk, labels)


def label_of(
    body: Body, moment: Moment, slack: np.ndarray, bumped: dict[str, float]
) -> Label | None:
    """None where no view bears the fit out."""
    pose = moment.pose._replace(angles_rad=moment.pose.angles_rad.clip(*ANGLE_LIMITS_RAD.T))
    moment.pose, posture = pose, body.posture(pose)
    equations, misfits = linearise(body, moment, 1)
    if not (view_count := sum(misfit.supports for misfit in misfits)):
        return None
    moves = joint_jacobians(body.hand, posture)[0][..., :POSE_SIZE].reshape(-1, POSE_SIZE)
    sigma_m = np.sqrt((moves.T * np.linalg.solve(equations.hessian, moves.T)).sum() / 21)
    seen_m = {x.camera: body.posture(moment.pose_seen_by(x)).joints_m + slack for x in moment.views}
    # A camera that has moved would get its 2D labels in the wrong place, so it gets none.
    unplaced = {camera: np.full((21, 3), np.nan) for camera in bumped if camera not in seen_m}
    # A hidden finger misfits nothing, so what the views leave open counts too.
    total = energy(misfits) + sigma_m / _UNIT_ENERGY_M
    return Label(
        posture.joints_m + slack,
        posture.rotations,
        pose.angles_rad,
        energy=total,
        view_count=view_count,
        confidence=1 / (1 + total**2),
        view_joints_m=seen_m | unplaced,
    )


def _look(setup: Setup, session: Session, body: Body, rows: Sequence[int]) -> dict[int, Moment]:
    lookout = Lookout(session, setup.networks(session.info.side), body)
    return {row: moment for row in rows if (moment := lookout.look(row))}


def _put_on_glove(
    session: Session, chunks: list[int], body: Body, moments: Sequence[Moment]
) -> Calibrator | None:
    """Give each moment its readings, and align the glove with the best fit that has some."""
    history = GloveHistory(session.info.rig.gloves.get(session.info.side), window=1)
    for sample in session.imu(chunks).samples():
        history.add(sample)
    glove = Calibrator(shape_known=True)
    for moment in moments:
        if (sensed := history.at(moment.stamp_ns)) is not None:
            moment.readings = glove.readings(sensed)
    worn = [moment for moment in moments if moment.readings.weights.any()]
    for moment in sorted(worn, key=lambda moment: moment.first_energy):
        if not glove.aligned:
            glove.align(moment.readings, body.posture(moment.pose))
        if glove.has_new_sensors(moment.readings):
            glove.find_headings(moment.readings, body.posture(moment.pose), axes=slice(3))
    return glove if worn else None
