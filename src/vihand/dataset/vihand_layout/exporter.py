"""Writes one session as a sequence in the layout of VIHand's page."""

import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from vihand.dataset.labels import View
from vihand.dataset.manifest import ExportedTake
from vihand.dataset.recording import JPEG_QUALITY
from vihand.dataset.session import Session
from vihand.dataset.vihand_layout import conventions as names
from vihand.dataset.vihand_layout.conventions import write_json
from vihand.dataset.vihand_layout.mano_rows import ManoRows
from vihand.geometry.transforms import apply, inverse
from vihand.samples import GRAVITY_M_S2

_MM_DECIMALS = 2


def take_folders(root: Path, take: ExportedTake) -> list[Path]:
    return [root / top / take.folder for top in (names.DATA_FOLDER, names.LABEL_FOLDERS[0])]


def write_sequence(session: Session, root: Path, take: ExportedTake) -> None:
    data, labels = take_folders(root, take)
    rows = np.flatnonzero(session.labelled).tolist()
    T_first_world = session.views[session.cameras[0]].T_camera_world
    cameras = {}
    for k, view in enumerate(session.views.values()):
        T_camera_first = view.T_camera_world @ inverse(T_first_world)
        T_camera_first[:3, 3] *= 1000
        cameras[f"camera{k}"] = {"intrinsic": view.K.tolist(), "extrinsic": T_camera_first.tolist()}
    with ThreadPoolExecutor() as threads:  # Packing depth as PNG is most of the work.
        folders = [data / name for name in cameras]
        list(threads.map(partial(_write_camera, session, rows), session.views.values(), folders))
    write_json(data / names.CAMERA_FILES[0], cameras)
    write_json(data / names.IMU_FILE, {row: _imu(session, row) for row in range(len(session))})

    joints = {_name(row): _mm(apply(T_first_world, session.joints[row])) for row in rows}
    write_json(labels / names.JOINT_FILE, joints)
    with (labels / names.MESH_FILE).open("w") as file:  # Too large to hold at once
        for row in rows:
            mesh = json.dumps(_mm(apply(T_first_world, session.vertices(row))))
            file.write(f'{"{" if row == rows[0] else ","}"{_name(row)}": {mesh}\n')
        file.write("}")
    if session.labelling.mano:
        write_json(labels / names.MANO_FILE, _mano_rows(session, T_first_world, rows))


def _write_camera(session: Session, labelled: list[int], view: View, folder: Path) -> None:
    """The layout has no place for a lens's distortion, so it is taken out of the images."""
    has_image = session.has_image[:, session.cameras.index(view.name)]
    maps = None
    if view.distortion is not None:
        lens = view.K, view.distortion, np.eye(3), view.K
        maps = cv2.initUndistortRectifyMap(*lens, view.size_px, cv2.CV_32FC1)
    for kind in ("rgb", "depth"):
        (folder / kind).mkdir(parents=True)
    for row in np.flatnonzero(has_image).tolist():
        jpeg, depth = session.jpeg(row, view.name), session.depth(row, view.name)
        if maps is not None:
            bgr = np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR))
            straight = cv2.remap(bgr, *maps, cv2.INTER_LINEAR)
            quality = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY]
            jpeg = cv2.imencode(".jpg", straight, quality)[1].tobytes()
        (folder / "rgb" / _name(row)).write_bytes(jpeg)
        if depth is not None:
            if depth.dtype != np.uint16:
                depth = np.where((depth > 0) & (depth < 65), np.rint(1000 * depth), 0).astype("u2")
            depth = depth if maps is None else cv2.remap(depth, *maps, cv2.INTER_NEAREST)
            path = (folder / "depth" / _name(row)).with_suffix(".png")
            path.write_bytes(cv2.imencode(".png", depth)[1].tobytes())

    rows, T_centre_colour = (
        [row for row in labelled if has_image[row]],
        np.linalg.inv(names.T_COLOUR_CENTRE),
    )
    centres_mm = 1000 * apply(view.T_camera_world, session.joints[rows].mean(axis=1))
    centres = apply(T_centre_colour, centres_mm).round(_MM_DECIMALS).tolist()
    write_json(folder / names.CENTRE_FILE, dict(zip(map(_name, rows), centres)))
    boxes_px = session.labels.boxes_px[rows, session.cameras.index(view.name)].astype(float)
    if maps is not None:
        boxes_px = np.array([view.undistorted().box(session.vertices(row)) for row in rows])
    boxes = {_name(r): b.round(1).tolist() for r, b in zip(rows, boxes_px) if np.isfinite(b).all()}
    write_json(folder / names.BOX_FILE, boxes)


def _imu(session: Session, row: int) -> dict[str, Any]:
    """Each sensor's last reading up to the frame. One that is absent is all zeros."""
    stamp_ns = int(session.stamp_ns[row])
    present, rotations, accel = session.glove.window(stamp_ns, 1)
    values = np.zeros((len(present), 7))
    if present.any():
        values[present, :4] = Rotation.from_matrix(rotations[present, 0]).as_quat()
        values[present, 4:] = accel[present, 0] / GRAVITY_M_S2
    keys = (*names.QUAT_XYZW_KEYS, *names.ACCEL_KEYS)
    sensors = [dict(zip(keys, sensor)) for sensor in values.round(6).tolist()]
    return {"Frames_Data": sensors, "stamp_ns": stamp_ns}


def _mano_rows(session: Session, T_first_world: np.ndarray, rows: list[int]) -> dict[str, list]:
    assert session.labelling.mano is not None
    mano, stored = ManoRows(session.labelling.mano, session.info.side), {}
    for row in rows:
        label = session.label(row)
        joints_m = apply(T_first_world, label.joints_m)
        fit = mano.model.parameters(joints_m, T_first_world[:3, :3] @ label.rotations)
        stored[_name(row)] = mano.row(fit, joints_m.mean(axis=0)).round(6).tolist()
    return stored


def _name(row: int) -> str:
    return f"{row:06}.jpg"


def _mm(points_m: np.ndarray) -> list:
    return (1000 * points_m).round(_MM_DECIMALS).tolist()
