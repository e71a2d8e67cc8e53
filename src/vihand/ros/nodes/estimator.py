"""The pose estimator: a rig's cameras and one glove in, one hand out."""

import logging
import time
from statistics import median

from diagnostic_msgs.msg import DiagnosticStatus

from vihand.ros.hand_publisher import HandPublisher
from vihand.ros.inputs import Inputs
from vihand.ros.node import LoopNode
from vihand.ros.topics import world_frame
from vihand.ros.warm_up import warm_tracker
from vihand.samples import Frame, ImuSample
from vihand.sync.synchroniser import GloveRound

_GLOVE_MESH_PERIOD_S = 0.028  # Every third round at 100 Hz
_FRAME_MESH_HOLD_S = 0.1  # While frames bring meshes, the glove adds none.
_UNFED_S = 1.5  # Messages that keep coming may all be unusable.

logger = logging.getLogger(__name__)


class Estimator(LoopNode):
    def __init__(self) -> None:
        super().__init__("estimator")
        rig, side = self.rig(), self.parameter("side", "right")
        model, mano = self.parameter("model", ""), self.parameter("mano", "")
        self._tracker = warm_tracker(side, rig, model or None, mano or None)
        self._inputs = Inputs(self, rig, side)
        self._hand = HandPublisher(self, side, world_frame(rig, side), bool(rig.cameras))
        self._glove_mesh_due_s = self._fed_s = 0.0
        self._frame_times_s: list[float] = []
        self._poses, self._reported_s = 0, time.monotonic()
        logger.info(f"Tracking the {side} hand in {world_frame(rig, side)}.")

    def step(self) -> None:
        for event in self._inputs.read():
            if isinstance(event, ImuSample):
                self._tracker.add_imu(event)
            elif isinstance(event, list):
                self._on_frames(event)
                self._fed_s = time.monotonic()
            elif isinstance(event, GloveRound):
                self._on_glove_round(event.stamp_ns)
                self._fed_s = time.monotonic()
            else:
                self._tracker.reset()
                self._hand.restart()
        self._hand.publish_state(self._state())

    def report(self) -> list[DiagnosticStatus]:
        now_s, state = time.monotonic(), self._state()
        figures = {"rate_hz": self._poses / (now_s - self._reported_s)}
        if self._frame_times_s:
            figures["frame_ms"] = median(self._frame_times_s) * 1e3
        self._poses, self._reported_s, self._frame_times_s = 0, now_s, []
        problems = []
        if state == "lost":
            problems.append("lost: no hand in view" if self._inputs.is_live() else "lost: no input")
        return [self.status("poses", self._tracker.side, problems, figures), *self._inputs.report()]

    def close(self) -> None:
        self._hand.publish_state("lost")

    def _state(self) -> str:
        """The tracker knows time only from samples, so it cannot notice that all have stopped."""
        is_fed = self._inputs.is_live() and time.monotonic() - self._fed_s < _UNFED_S
        return self._tracker.state if is_fed else "lost"

    def _on_frames(self, frames: list[Frame]) -> None:
        start_s = time.monotonic()
        if pose := self._tracker.track(frames):
            self._hand.publish_pose(pose)
            self._hand.publish_mesh(pose)
            self._poses += 1
            self._glove_mesh_due_s = time.monotonic() + _FRAME_MESH_HOLD_S
        self._frame_times_s.append(spent_s := time.monotonic() - start_s)
        self._inputs.budget.note(len(frames), spent_s, self._tracker.state in ("fused", "camera"))

    def _on_glove_round(self, stamp_ns: int) -> None:
        pose = self._tracker.pose_at(stamp_ns)
        if pose and pose.stamp_ns == stamp_ns:  # Not a frame's pose, held
            self._hand.publish_pose(pose)
            self._poses += 1
            if time.monotonic() >= self._glove_mesh_due_s:
                self._hand.publish_mesh(pose)
                self._glove_mesh_due_s = time.monotonic() + _GLOVE_MESH_PERIOD_S


NODE = Estimator
