"""Writes a session in independent chunks: first the take itself, then its labels."""

import shutil
import zipfile
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from pathlib import Path

import numpy as np

from vihand.bags.reader import Shot
from vihand.dataset.corrections import (
    check_labelling_suits_corrections,
    check_rig_suits_corrections,
)
from vihand.dataset.files import (
    load_arrays,
    load_json,
    replacing,
    save_arrays,
    save_json,
)
from vihand.dataset.info import (
    INFO_FILE,
    LABELLING_FILE,
    LABELS_FILE,
    Labelling,
    SessionInfo,
    is_session,
)
from vihand.dataset.labels import LABEL_NAMES, Label, label_arrays
from vihand.dataset.layout import (
    END_FILE,
    FACES_FILE,
    LABEL_FOLDER,
    NEXT_FOLDER,
    RECORDING_FOLDER,
    label_path,
    recording_path,
)
from vihand.dataset.recording import write_recording
from vihand.drafts import DRAFT_SUFFIX
from vihand.errors import InputError
from vihand.samples import ImuSample


class SessionWriter:
    """Starts a session, or takes up one of the same take. Corrections are never touched.

        writer = SessionWriter(path, SessionInfo.of_bag(bag, side))
        list(writer.record(bag.shots(side)))     # `Session(path)` now gives images and IMUs.
        writer.begin_labels(Labelling.of(wearer, imus_helped=True))
        for chunk in writer.unlabelled_chunks():  # In any order, from any process
            writer.write_labels(chunk, labels)
        writer.finish()

    Chunk k holds the `info.chunk_frames` rows from `k * info.chunk_frames`. All state is on the
    disk, so the writer may be pickled for workers, and the same calls resume after a kill.
    Finished labels of the same rig stay in force until `finish` has their successors whole.
    """

    def __init__(self, path: str | Path, info: SessionInfo) -> None:
        self.path, self.info = Path(path).absolute(), info
        info.check_cameras()
        if is_session(self.path):
            earlier = load_json(self.path / INFO_FILE, SessionInfo)
            if _take_of(earlier) != _take_of(info):
                raise InputError(
                    f"{path} is a session of another take, side or set of cameras, from "
                    f"{earlier.source}. Choose another --out."
                )
            check_rig_suits_corrections(self.path, earlier, info)
            self._promote()
            if earlier.rig.model_dump(mode="json") != info.rig.model_dump(mode="json"):
                _forget_labels(self.path / NEXT_FOLDER)
                _forget_labels(self.path)
        elif self.path.exists() and not _is_unused_folder(self.path):
            raise InputError(f"{path} exists and is no session. Choose another --out.")
        save_json(self.path / INFO_FILE, info)

    def record(self, stream: Iterable[Shot | ImuSample]) -> Iterator[int]:
        """Copy the take in, and yield each chunk's number once it can be read.

        A take that is in already is not read again.
        """
        end = self.path / RECORDING_FOLDER / END_FILE
        if end.exists():
            yield from range(self.chunk_count)
            return
        items = iter(stream)
        for chunk in count():
            if (first := next(items, None)) is None:
                break
            part = _up_to_shots(chain([first], items), self.info.chunk_frames)
            if recording_path(self.path, chunk).exists():
                deque(part, maxlen=0)
            else:
                write_recording(recording_path(self.path, chunk), part, self.info)
            yield chunk
        if not chunk or not len(self._stamps_ns(0)):
            raise InputError(f"{self.info.source} holds no usable image. Check that it plays.")
        save_arrays(end, {"chunk_count": chunk})

    @property
    def chunk_count(self) -> int:
        """Of a recorded take. The last chunk may hold IMU samples and no frame."""
        end = self.path / RECORDING_FOLDER / END_FILE
        return int(load_arrays(end, "chunk_count")["chunk_count"])

    @property
    def workspace(self) -> Path:
        """The folder in which labels are being made."""
        successor = self.path / NEXT_FOLDER
        return successor if (successor / FACES_FILE).exists() else self.path

    @property
    def labelling(self) -> Labelling | None:
        """That of the labels so far, from which a resumed run can take its wearer."""
        folder = self.workspace
        begun = (folder / FACES_FILE).exists()
        return load_json(folder / LABELLING_FILE, Labelling) if begun else None

    def begin_labels(self, labelling: Labelling) -> None:
        """Keeps the chunks that were labelled in just this way, and forgets unfinished others."""
        check_labelling_suits_corrections(self.path, labelling)
        if self.labelling != Labelling.model_validate_json(labelling.model_dump_json()):
            model = labelling.load_model(self.info.side)
            folder = self.path / NEXT_FOLDER if (self.path / LABELS_FILE).exists() else self.path
            _forget_labels(folder)
            save_json(folder / LABELLING_FILE, labelling)
            save_arrays(folder / FACES_FILE, {"faces": model.faces})

    def unlabelled_chunks(self) -> list[int]:
        return [
            chunk
            for chunk in range(self.chunk_count)
            if not label_path(self.workspace, chunk).exists() and len(self._stamps_ns(chunk))
        ]

    def write_labels(self, chunk: int, labels: Sequence[Label | None]) -> None:
        """One for each of the chunk's rows, or None where the hand was not found."""
        stamps_ns, labelling = self._stamps_ns(chunk), self.labelling
        assert labelling is not None, "Call begin_labels first."
        assert len(labels) == len(stamps_ns), f"Chunk {chunk} has {len(stamps_ns)} rows."
        arrays = label_arrays(stamps_ns, labels, self.info, labelling.load_model(self.info.side))
        save_arrays(label_path(self.workspace, chunk), arrays)

    def finish(self) -> None:
        """Join the chunks into labels.npz, with one chunk in memory at a time."""
        workspace, labelling = self.workspace, self.labelling
        assert labelling is not None and not self.unlabelled_chunks(), "Label every chunk first."
        check_labelling_suits_corrections(self.path, labelling)  # Review may have gone on.
        counts = [len(self._stamps_ns(chunk)) for chunk in range(self.chunk_count)]
        paths = [label_path(workspace, chunk) for chunk, rows in enumerate(counts) if rows]
        with replacing(workspace / LABELS_FILE) as draft, zipfile.ZipFile(draft, "w") as archive:
            for name in LABEL_NAMES:
                with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                    for path in paths:
                        part = load_arrays(path, name)[name]
                        if path == paths[0]:
                            header = np.lib.format.header_data_from_array_1_0(part)
                            header["shape"] = (sum(counts), *part.shape[1:])
                            np.lib.format.write_array_header_1_0(entry, header)
                        entry.write(part.tobytes())
        self._promote()
        for folder in (self.path, self.path / RECORDING_FOLDER, self.path / LABEL_FOLDER):
            for draft in folder.glob(f".*{DRAFT_SUFFIX}"):  # Left by a kill
                draft.unlink()

    def _promote(self) -> None:
        """Move whole successors in. labels.npz goes last: until then, `Session` looks for them."""
        successor = self.path / NEXT_FOLDER
        if (successor / LABELS_FILE).exists():
            others = [*successor.glob(f"{LABEL_FOLDER}/*"), *successor.glob(LABELLING_FILE)]
            for path in (*others, successor / LABELS_FILE):
                path.replace(self.path / path.relative_to(successor))
            shutil.rmtree(successor)

    def _stamps_ns(self, chunk: int) -> np.ndarray:
        return load_arrays(recording_path(self.path, chunk), "stamp_ns")["stamp_ns"]


def _forget_labels(folder: Path) -> None:
    """labelling.json stays, since it also says how the corrections were made."""
    for name in (LABELS_FILE, FACES_FILE):
        (folder / name).unlink(missing_ok=True)
    if (folder / LABEL_FOLDER).exists():
        shutil.rmtree(folder / LABEL_FOLDER)


def _take_of(info: SessionInfo) -> tuple:
    take = info.source_digest or info.source
    return take, info.subject, info.gesture, info.side, info.cameras, info.chunk_frames


def _is_unused_folder(path: Path) -> bool:
    return path.is_dir() and all(x.name.startswith(f".{INFO_FILE}.") for x in path.iterdir())


def _up_to_shots(items: Iterator[Shot | ImuSample], shots: int) -> Iterator[Shot | ImuSample]:
    for item in items:
        yield item
        shots -= isinstance(item, Shot)
        if not shots:
            return
