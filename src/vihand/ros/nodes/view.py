"""The web view. It subscribes only while a browser is connected, and otherwise costs nothing."""

import logging
import time
from collections import deque
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import String
from visualization_msgs.msg import Marker

from vihand.bags import messages
from vihand.bags.records import header_stamp_ns
from vihand.errors import InputError
from vihand.geometry.camera import project
from vihand.geometry.transforms import apply, inverse
from vihand.ros import qos
from vihand.ros.camera_input import Lens, image_from, image_type
from vihand.ros.mesh_reader import MeshReader, keypoints_from
from vihand.ros.node import STEP_S, LoopNode
from vihand.ros.topics import ROBOT_BESIDE_M, camera_topics, world_frame
from vihand.viewer.web import DEFAULT_PORT, WebView

_DRAW_PERIOD_S = 1 / 30
_SAME_MOMENT_NS = 20_000_000
_HAND_LIFETIME_S = 0.5
_RATE_LIFETIME_S = 2.5

logger = logging.getLogger(__name__)


class _Figure:
    """A robot, or a hand."""

    def __init__(self, state: str) -> None:
        self.state = state
        self.mesh: bytes | None = None  # Until it has been drawn
        self.read_mesh = MeshReader()
        self.drawn_s = 0.0


class _Hand(_Figure):
    def __init__(self) -> None:
        super().__init__("waiting")
        self.keypoints: deque[bytes] = deque(maxlen=50)

    def joints_at(self, stamp_ns: int, within_ns: float) -> tuple[str, np.ndarray] | None:
        def offset_ns(data: bytes) -> int:
            return abs(header_stamp_ns(data) - stamp_ns)

        nearest = min(reversed(self.keypoints), key=offset_ns, default=None)
        if nearest is None or offset_ns(nearest) > within_ns:
            return None
        frame_id, points = keypoints_from(nearest)
        return frame_id, points[:, :3]


class View(LoopNode):
    def __init__(self) -> None:
        super().__init__("view")
        self._rig = self.rig()
        self._hands = {side: _Hand() for side in self.parameter("sides", "right").split()}
        self._robots = {side: _Figure("disengaged") for side in self._hands}
        self._lenses: dict[str, Lens] = {}
        self._images: dict[str, deque[bytes]] = {}
        self._rates: dict[str, tuple[float, float | str]] = {}
        self._subscribed = False
        self._turn = 0
        self._page = WebView(self.parameter("port", DEFAULT_PORT))
        logger.info(f"The web view is at {self._page.url}")

    def step(self) -> None:
        if self._page.watched != self._subscribed:
            self._subscribed = not self._subscribed
            self._subscribe() if self._subscribed else self._unsubscribe()
        if not self._subscribed:
            return self.receive(STEP_S)
        time.sleep(_DRAW_PERIOD_S)  # One wake-up for each picture, not for each message
        self.receive(0)
        for side, hand in self._hands.items():
            self._draw_hand(side, hand)
            self._draw_robot(side, self._robots[side])
        self._turn += 1  # Images are dear to encode: one at a time, and 15 a second in all.
        if self._images and self._turn % 2:
            with suppress(InputError):  # The estimator reports bad images.
                self._draw_image(list(self._images)[self._turn // 2 % len(self._images)])
        if self._turn % 10 == 0:
            self._draw_status()

    def close(self) -> None:
        self._page.close()

    def _subscribe(self) -> None:
        for side, hand in self._hands.items():
            topic = partial(messages.hand_topic, side)
            self._keep(PointCloud2, topic("keypoints"), hand.keypoints.append, depth=50)
            for prefix, shown in (("", hand), ("robot/", self._robots[side])):
                self._keep(Marker, topic(f"{prefix}mesh"), partial(setattr, shown, "mesh"))
                on_state = partial(self._on_state, shown)
                self.subscribe(String, topic(f"{prefix}state"), on_state, qos.latched(), raw=False)
        for name, camera in self._rig.cameras.items():
            image_topic = camera_topics(name, camera)[0]
            self._lenses[name], self._images[name] = Lens(self, name, camera), deque(maxlen=3)
            self._keep(image_type(image_topic), image_topic, self._images[name].append)
        self.subscribe(
            DiagnosticArray, messages.DIAGNOSTICS_TOPIC, self._on_rates, qos.best_effort(20), False
        )

    def _unsubscribe(self) -> None:
        for subscription in list(self.subscriptions):
            self.destroy_subscription(subscription)

    def _keep(self, message_type: Any, topic: str, store: Any, depth: int = 1) -> None:
        self.subscribe(message_type, topic, lambda data, _: store(data), qos.best_effort(depth))

    def _on_state(self, shown: _Figure, message: String, _: Any) -> None:
        shown.state = message.data

    def _on_rates(self, message: DiagnosticArray, _: Any) -> None:
        for status in message.status:
            node, _, stream = status.name.partition(": ")
            values = {value.key: value.value for value in status.values}
            if node.startswith("estimator") and "rate_hz" in values:
                is_shared = len(self._hands) == 1 or stream.endswith(("colour", "depth"))
                name = stream if is_shared else f"{node.removeprefix('estimator_')} {stream}"
                is_broken = status.level == status.ERROR
                rate = status.message.split(";")[0] if is_broken else float(values["rate_hz"])
                self._rates[name] = time.monotonic(), rate

    def _draw_hand(self, side: str, hand: _Hand) -> None:
        mesh, hand.mesh = hand.mesh, None
        if mesh and (joints := hand.joints_at(header_stamp_ns(mesh), _HAND_LIFETIME_S * 1e9)):
            self._page.show_hand(side, joints[1], *hand.read_mesh(mesh), frame_id=joints[0])
            hand.drawn_s = time.monotonic()
        elif time.monotonic() - hand.drawn_s > _HAND_LIFETIME_S:
            self._page.hide_hand(side)

    def _draw_robot(self, side: str, robot: _Figure) -> None:
        mesh, robot.mesh = robot.mesh, None
        if mesh:
            vertices, faces = robot.read_mesh(mesh)
            engaged = robot.state != "disengaged"
            self._page.show_robot(side, vertices - ROBOT_BESIDE_M, faces, engaged)
            robot.drawn_s = time.monotonic()
        elif time.monotonic() - robot.drawn_s > _HAND_LIFETIME_S:
            self._page.hide_robot(side)

    def _draw_image(self, name: str) -> None:
        """The newest image whose pose has arrived, or else the newest."""
        images, lens = self._images[name], self._lenses[name]
        if not images or lens.is_pending():
            return
        posed = (
            (image, self._joints_in(name, header_stamp_ns(image))) for image in reversed(images)
        )
        data, hands = next((pair for pair in posed if pair[1]), (images[-1], []))
        while images.popleft() is not data:
            pass
        rgb = messages.rgb_from(image_from(camera_topics(name, self._rig.cameras[name])[0], data))
        frame = messages.frame_with(lens.intrinsics(), name, 0, rgb)
        points_px = [project(joints, frame.K, frame.distortion) for joints in hands]
        self._page.show_image(name, rgb, np.array(points_px) if hands else None)

    def _joints_in(self, camera: str, stamp_ns: int) -> list[np.ndarray]:
        pose, hands = self._rig.cameras[camera].pose, []
        found = (hand.joints_at(stamp_ns, _SAME_MOMENT_NS) for hand in self._hands.values())
        for frame_id, joints_m in filter(None, found):
            if frame_id == messages.optical_frame(camera):
                hands.append(joints_m)
            elif pose and frame_id == world_frame(self._rig):
                hands.append(apply(inverse(pose.T_world_camera), joints_m))
        return [joints_m for joints_m in hands if joints_m[:, 2].min() > 0]

    def _draw_status(self) -> None:
        now_s = time.monotonic()
        rates = {n: r for n, (at_s, r) in self._rates.items() if now_s - at_s < _RATE_LIFETIME_S}
        states = {side: hand.state for side, hand in self._hands.items()}
        state = ", ".join(s if len(states) == 1 else f"{side} {s}" for side, s in states.items())
        self._page.show_status(state if rates or not self._rates else "no estimator", rates)


NODE = View
