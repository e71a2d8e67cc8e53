"""A tracker that has paid for its first calls, before there is input to lose."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from itertools import islice

import numpy as np

from vihand.bags.reader import BagReader
from vihand.hand.pose import HandPose
from vihand.resources import DEMO_BAG, resource_path
from vihand.rig.schema import Rig
from vihand.ros.hand_messages import HandMessages
from vihand.samples import Frame, ImuSample
from vihand.tracking.follower import Follower
from vihand.tracking.tracker import Tracker
from vihand.vifnet.bundle import EXPERTS, Bundle
from vihand.vifnet.runtime import Expert

_SAMPLES = 75  # Three frames and their IMU samples
_DEMO_SHAPE = (480, 640, 3)


def warm_tracker(side: str, rig: Rig, model: str | None, mano: str | None) -> Tracker:
    """It has tracked the start of the demo bag, and forgotten it. That loads every kernel."""
    with ThreadPoolExecutor(1) as pool:
        # OpenVINO loads without the GIL, so on another core. The tracker reports any error itself.
        networks = [pool.submit(_load_networks, side, model)] if rig.cameras else []
        tracker = Tracker(side, rig=rig, model=model, mano=mano)
        logging.disable(logging.WARNING)  # They would be about the demo, not the user's rig.
        try:
            _track_demo(tracker, rig, networks)
        finally:
            logging.disable(logging.NOTSET)
    tracker.reset()
    return tracker


def _load_networks(side: str, model: str | None) -> None:
    """A process's trackers share them."""
    experts = [Expert(Bundle(model), name, side) for name in EXPERTS]
    Follower(experts, side).look(np.zeros(_DEMO_SHAPE, np.uint8), None)


def _track_demo(tracker: Tracker, rig: Rig, networks: list[Future[None]]) -> None:
    with BagReader(resource_path(DEMO_BAG)) as bag:
        samples = list(islice(bag.samples(), _SAMPLES))
    frames = [sample for sample in samples if isinstance(sample, Frame)]
    readings = [sample for sample in samples if isinstance(sample, ImuSample)]
    if tracker.side in rig.gloves:
        for reading in readings:
            tracker.add_imu(reading)
        _serialise(tracker.pose_at(frames[0].stamp_ns))
    wait(networks)
    camera = next((n for n, c in rig.cameras.items() if c.pose), next(iter(rig.cameras), None))
    for frame in frames:
        if camera:
            rgb = frame.rgb if tracker.side == "right" else np.fliplr(frame.rgb).copy()
            tracker.track([replace(frame, rgb=rgb, camera=camera)])
        _serialise(tracker.pose_at(frame.stamp_ns))


def _serialise(pose: HandPose | None) -> None:
    if pose:
        messages = HandMessages(pose.side, pose.frame_id, pose.faces, None)
        messages.tf(pose)
        messages.wrist(pose)
        pose.skin(pose.joints, pose.rotations)
