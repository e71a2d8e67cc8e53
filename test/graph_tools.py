"""For tests that start real nodes. They wait for conditions, so a busy machine only slows them."""

import signal
import subprocess
import sys
import time
from collections import defaultdict

import numpy as np
import psutil
from diagnostic_msgs.msg import DiagnosticArray

from vihand.bags.messages import stamp_ns
from vihand.bags.records import deserialize
from vihand.hand.kinematics import forward
from vihand.hand.model import load_hand_model
from vihand.hand.pose import HandPose
from vihand.hand.skeleton import ANGLE_LIMITS_RAD
from vihand.ros import qos
from vihand.ros.node import LoopNode

PATIENCE_S = 240  # The first estimator compiles the solver.


class Listener(LoopNode):
    """`heard[topic]` has each message's bytes, and `statuses` the diagnostics by name."""

    def __init__(self):
        super().__init__("listener")
        self.heard, self.statuses, self._types = defaultdict(list), defaultdict(list), {}
        self.subscribe(DiagnosticArray, "/diagnostics", self._on_report, qos.reliable(50), False)

    def listen(self, message_type, topic, profile=None):
        package = "tf2_msgs" if "TF" in message_type.__name__ else message_type.__module__
        self._types[topic] = f"{package.split('.')[0]}/msg/{message_type.__name__}"
        keep = self.heard[topic].append
        self.subscribe(
            message_type, topic, lambda data, _: keep(data), profile or qos.reliable(500)
        )

    def messages(self, topic, which=slice(None)):
        return [deserialize(data, self._types[topic]) for data in self.heard[topic][which]]

    def by_stamp(self, topic):
        return {stamp_ns(message): message for message in self.messages(topic)}

    def said(self, name, text):
        return any(text in status.message for status in self.statuses[name])

    def until(self, condition, meanwhile=lambda: None):
        deadline_s = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline_s, "the condition never came true"
            meanwhile()
            time.sleep(0.03)
            self.receive(0)

    def _on_report(self, message, _):
        for status in message.status:
            self.statuses[status.name].append(status)


class Command(psutil.Popen):
    def __init__(self, arguments, log, under=()):
        self._log = log
        with log.open("w") as file:
            command = [*under, sys.executable, "-m", "vihand", *map(str, arguments)]
            super().__init__(command, stdout=file, stderr=subprocess.STDOUT)

    @property
    def output(self):
        return self._log.read_text()

    def has_ended(self):
        return self.poll() is not None

    def assert_running(self):
        assert not self.has_ended(), self.output

    def node(self, name):
        word = f"__node:={name}"
        return next(child for child in self.children() if word in " ".join(child.cmdline()).split())

    def stop(self):
        if not self.has_ended():
            self.send_signal(signal.SIGINT)
        return self.wait(PATIENCE_S)


def random_pose(side="right", seed=0, frame_id="world"):
    from scipy.spatial.transform import Rotation

    rng, model = np.random.default_rng(seed), load_hand_model(side)
    angles_rad = rng.uniform(*ANGLE_LIMITS_RAD.T)
    R_wrist = Rotation.from_rotvec(rng.normal(size=3) * 2).as_matrix()
    posture = forward(model.wearer.linkage(side), R_wrist, rng.normal(size=3), angles_rad)
    return HandPose(
        stamp_ns=1_700_000_000_123_456_789 + seed,
        side=side,
        frame_id=frame_id,
        state="fused",
        joints=posture.joints_m,
        rotations=posture.rotations,
        angles_rad=angles_rad,
        sigma_m=rng.uniform(size=21),
        wrist_covariance=rng.uniform(size=(6, 6)),
        seen_ns=0,
        faces=model.faces,
        skin=model.skin,
    )


def frames_in_root(links):
    """4×4 transforms by child frame, from TransformStamped messages with parents first."""
    from vihand.bags.messages import xyz, xyzw
    from vihand.geometry.transforms import transform_from

    frames = {}
    for link in links:
        T = transform_from(xyz(link.transform.translation), xyzw(link.transform.rotation))
        frames[link.child_frame_id] = frames.get(link.header.frame_id, np.eye(4)) @ T
    return frames
