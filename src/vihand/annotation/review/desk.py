"""What the review page may ask for. Every answer is plain data."""

import logging
import threading
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from vihand.annotation.review.editing import Pin, pinned_label
from vihand.annotation.review.loop import Score, judge, retrain, worst_rows
from vihand.dataset import Session
from vihand.errors import InputError, VihandError, check_choice
from vihand.hand.skeleton import JOINT_NAMES, PARENTS

logger = logging.getLogger(__name__)


class Request(BaseModel):
    action: Literal["state", "frame", "accept", "correct", "reject", "undo", "retrain"]
    row: int = Field(default=0, ge=0)
    pins: list[Pin] = Field(default=[], max_length=21 * 16)


class Desk:
    def __init__(self, session: Session, steps: int) -> None:
        self._steps, self._lock = steps, threading.Lock()
        self._busy, self._failure = "", ""
        self._open(session)

    def answer(self, request: Request) -> dict[str, Any]:
        with self._lock:
            if request.action == "state":
                return self._state()
            if self._busy:
                raise InputError("The frames are being fitted again. Wait until that is done.")
            self._check_row(request.row)
            if request.action == "frame":
                return self._frame(request.row, request.pins)
            if request.action == "retrain":
                self._busy, self._failure = "Preparing", ""
                threading.Thread(target=self._retrain, daemon=True).start()
            else:
                self._judge(request)
            return self._state()

    def jpeg(self, row: int, camera: str) -> bytes:
        self._check_row(row)
        check_choice("camera", camera, self._session.cameras)
        return self._session.jpeg(row, camera)

    def _judge(self, request: Request) -> None:
        session, row = self._session, request.row
        tested = session.kept_for_testing[row]
        if request.action == "undo":
            session.undo_review(row)
        else:
            judge(session, row, request.action, request.pins)
        if tested or session.kept_for_testing[row]:
            self._score = Score.of(session)

    def _open(self, session: Session) -> None:
        self._session, self._rows, self._score = session, worst_rows(session), Score.of(session)

    def _check_row(self, row: int) -> None:
        if not 0 <= row < len(self._session):
            raise InputError(f"There is no frame {row}. Reload the page.")

    def _state(self) -> dict[str, Any]:
        session = self._session
        verdicts = {row: correction.verdict for row, correction in session.corrections.items()}
        energies = session.model_labels.energy
        return {
            "name": session.path.resolve().name,
            "jointNames": JOINT_NAMES,
            "parents": PARENTS.tolist(),
            "queue": [
                {"row": row, "energy": float(energies[row]), "verdict": verdicts.get(row)}
                for row in self._rows
            ],
            "busy": self._busy,
            "message": self._failure or str(self._score),
        }

    def _frame(self, row: int, pins: list[Pin]) -> dict[str, Any]:
        session, label = self._session, pinned_label(self._session, row, pins)
        views = []
        for camera, view in session.views.items():
            points_px = view.pixels(label.view_joints_m[camera])
            points = points_px.tolist() if np.isfinite(points_px).all() else None
            views.append({"camera": camera, "size": view.size_px, "points": points})
        R = session.views[session.cameras[0]].T_camera_world[:3, :3]
        return {"row": row, "views": views, "joints": (label.joints_m @ R.T).tolist()}

    def _retrain(self) -> None:
        def progress(stage: str, done: int, total: int) -> None:
            self._busy = f"{stage}: {done} of {total}"

        try:
            session = retrain(self._session, self._steps, progress)
            with self._lock:
                self._open(session)
            logger.info("%s", self._score)
        except (VihandError, OSError) as error:
            self._failure = str(error)
        finally:
            self._busy = ""
