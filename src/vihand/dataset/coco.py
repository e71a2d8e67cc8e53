"""COCO keypoints: an image and an annotation for each view of each labelled frame."""

import json
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np

from vihand.dataset.corrections import SPLITS
from vihand.dataset.files import reading
from vihand.dataset.manifest import ExportedTake
from vihand.dataset.session import Session
from vihand.drafts import replacing
from vihand.geometry.transforms import apply
from vihand.hand.skeleton import JOINT_NAMES, PARENTS

IMAGE_FOLDER, ANNOTATION_FOLDER = "images", "annotations"
_CATEGORY = {
    "id": 1,
    "name": "hand",
    "supercategory": "hand",
    "keypoints": list(JOINT_NAMES),
    "skeleton": [[int(parent) + 1, joint + 1] for joint, parent in enumerate(PARENTS) if joint],
}

Row = tuple[dict[str, Any], dict[str, Any]]  # An image and its annotation, without their ids


def take_folders(root: Path, take: ExportedTake) -> list[Path]:
    return [root / IMAGE_FOLDER / take.folder]


def write_images(session: Session, root: Path, take: ExportedTake) -> Iterator[Row]:
    shown = session.in_view() & np.isfinite(session.labels.boxes_px).all(axis=-1)
    for row, k in np.argwhere(shown).tolist():
        camera = session.cameras[k]
        name = f"{take.folder}/camera{k}/{row:06}.jpg"
        path = root / IMAGE_FOLDER / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(session.jpeg(row, camera))
        width_px, height_px = session.views[camera].size_px
        image = {"file_name": name, "width": width_px, "height": height_px}
        yield image | {"stamp_ns": int(session.view_stamp_ns[row, k])}, _annotation(session, row, k)


def write_split(root: Path, split: str, rows: Iterable[Row]) -> None:
    """Line by line, since a large data set's rows do not fit in memory."""
    path = root / ANNOTATION_FOLDER / f"{split}.json"
    with replacing(path) as draft, draft.open("w") as file, TemporaryFile("w+", dir=root) as later:
        file.write(f'{{"info": {{}}, "categories": {json.dumps([_CATEGORY])}, "images": [')
        for number, (image, annotation) in enumerate(rows, 1):
            before, ids = ",\n" if number > 1 else "\n", {"id": number, "image_id": number}
            file.write(before + json.dumps(image | {"id": number}))
            later.write(before + json.dumps(annotation | ids))
        file.write('],\n"annotations": [')
        later.seek(0)
        shutil.copyfileobj(later, file)
        file.write("]}\n")


def remove_rows(root: Path, takes: Iterable[ExportedTake]) -> None:
    """The other rows keep their ids."""
    folders = tuple(f"{take.folder}/" for take in takes)
    paths = (root / ANNOTATION_FOLDER / f"{split}.json" for split in SPLITS)
    for path in filter(Path.exists, paths):
        with reading(path):
            content = json.loads(path.read_bytes())
            gone = {x["id"] for x in content["images"] if x["file_name"].startswith(folders)}
            for key, link in (("images", "id"), ("annotations", "image_id")):
                content[key] = [x for x in content[key] if x[link] not in gone]
        with replacing(path) as draft:
            draft.write_text(json.dumps(content))


def _annotation(session: Session, row: int, k: int) -> dict[str, Any]:
    view, labels = session.views[session.cameras[k]], session.labels
    points_px = session.joints_px(row, view.name)
    inside = ((points_px >= 0) & (points_px <= np.subtract(view.size_px, 1))).sum(axis=1) == 2
    keypoints = [
        [*xy, 2] if inside[j] else [0, 0, 0] for j, xy in enumerate(points_px.round(2).tolist())
    ]
    left, top, right, bottom = labels.boxes_px[row, k].astype(float).round(1).tolist()
    return {
        "category_id": 1,
        "iscrowd": 0,
        "keypoints": [value for point in keypoints for value in point],
        "num_keypoints": int(inside.sum()),
        "bbox": [left, top, round(right - left, 1), round(bottom - top, 1)],
        "area": round((right - left) * (bottom - top), 1),
        "side": session.info.side,
        "joints_camera_m": apply(view.T_camera_world, labels.joints[row]).round(5).tolist(),
        "K": view.K.tolist(),
        "confidence": round(float(labels.confidence[row]), 3),
    }
