"""The depth network learns a session's own views, with the fit to all of them as its teacher."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from vihand.annotation.depth.examples import example_of
from vihand.annotation.depth.runtime import DepthModel
from vihand.annotation.patch import Patch, cut_patch
from vihand.dataset import Session, is_session
from vihand.dataset.files import load_json
from vihand.dataset.provenance import DEPTH_RECORD_FILE, DepthRecord, describe
from vihand.errors import InputError, require_extra

STEPS = 400
_TRUSTED_SHARE, _MOST_ROWS = 0.8, 2000
_CORRECTION_REPEATS = 10  # Corrections show just what the network gets wrong.


def self_train(
    session: Session, start: Path, out: Path, steps: int, progress: Callable[[int, int], None]
) -> None:
    require_training()
    from vihand.annotation.depth.training import train

    examples = []
    for row, repeats in lessons(session).items():
        joints_m = session.labels.joints[row]
        for patch in _patches(session, row):
            examples += [example_of(patch, joints_m, session.info.side)] * repeats
    if not examples:
        raise InputError(
            f"{session.path} has nothing to teach the depth network. That takes depth, and frames "
            "that two or more cameras saw or that `vihand review` has corrected."
        )
    teachers = dict.fromkeys([*_teachers_of(start), _described(session)])
    train(out, steps, start, examples, list(teachers), progress)


def require_training() -> None:
    require_extra("train", "torch", "onnx", "safetensors")


def lessons(session: Session) -> dict[int, int]:
    """The rows to learn from, and how much each counts. The test set is never among them."""
    labels = session.labels
    usable = labels.labelled & ~session.kept_for_testing
    rows = np.flatnonzero(usable & (labels.view_count > 1))
    rows = rows[np.argsort(labels.energy[rows])[: round(_TRUSTED_SHARE * len(rows))]]
    spread = np.sort(rows)[:: len(rows) // _MOST_ROWS + 1].tolist()
    reviewed = {row: _CORRECTION_REPEATS for row in session.corrections if usable[row]}
    return dict.fromkeys(spread, 1) | reviewed


def network_error_m(session: Session, folder: Path, rows: list[int]) -> float | None:
    """The mean miss of the network in single views, on crops that the labels place."""
    model, joints_m = DepthModel(session.info.side, folder), session.labels.joints
    misses_m = [
        np.linalg.norm(model.estimate(patch, joints_m[row]).joints_m - joints_m[row], axis=1)
        for row in rows
        for patch in _patches(session, row)
    ]
    return float(np.mean(misses_m)) if misses_m else None


def _teachers_of(network: Path) -> list[str]:
    """One that keeps no record has learned at least from the session in which it lies."""
    if (record := network / DEPTH_RECORD_FILE).exists():
        return load_json(record, DepthRecord).trained_on
    home = network.resolve().parent
    return [_described(Session(home))] if is_session(home) else []


def _described(session: Session) -> str:
    return describe("session", session.name, session.info.subject)


def _patches(session: Session, row: int) -> Iterator[Patch]:
    labels = session.labels
    boxed = np.isfinite(labels.boxes_px[row]).all(axis=1)
    for frame in session.frames(row, [x for x, shown in zip(session.cameras, boxed) if shown]):
        T_world_camera = session.info.T_world_camera(frame.camera)
        patch = cut_patch(frame, T_world_camera, labels.joints[row].mean(axis=0))
        if patch is not None and patch.relief().any():
            yield patch
