"""Labels a take: copy it into a session, measure the hand, and fit it chunk by chunk."""

import fcntl
import hashlib
import logging
import os
from collections.abc import Iterator
from concurrent.futures import Executor, as_completed
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from vihand.annotation import jobs
from vihand.annotation.depth.runtime import SHIPPED
from vihand.annotation.depth.self_training import STEPS, require_training, self_train
from vihand.annotation.moment import Moment
from vihand.annotation.progress import Progress, quiet
from vihand.annotation.report import REPORT_FILE, Report
from vihand.annotation.shapes import SAME_HAND, bones_beside, given_shape
from vihand.annotation.workers import core_count, dask_workers, local_workers
from vihand.bags.reader import BagReader, Shot
from vihand.dataset import Labelling, Session, SessionInfo, SessionWriter
from vihand.dataset.corrections import check_labelling_suits_corrections
from vihand.dataset.files import save_json
from vihand.dataset.provenance import DEPTH_STEM
from vihand.errors import InputError, check_choice
from vihand.hand.model import load_hand_model
from vihand.hand.wearer import Wearer
from vihand.reading_ahead import read_ahead
from vihand.rig.schema import Rig
from vihand.samples import SIDES, ImuSample
from vihand.vifnet.bundle import Bundle

CHUNK_FRAMES = 45
OWN_DEPTH_MODEL = "depth_model"  # A session's folder for the network that has learned from it
_GLANCES, _GLANCE_ROWS, _FEWEST_MOMENTS = 12, (0, 2), 8
_SHOTS_AHEAD = 3

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings:
    imus: bool = True
    shape_from: Path | None = None  # Default: the bones of the same person's session beside it
    self_train: bool = False
    model: Path | None = None
    depth_model: Path | None = None  # Default: the session's own, or else the shipped one
    mano: Path | None = None
    workers: int | None = None  # Default: one for each core
    scheduler: str | None = None


def annotate(
    bag: str | Path,
    out: str | Path,
    side: str | None = None,
    rig: Rig | None = None,
    settings: Settings | None = None,
    progress: Progress = quiet,
) -> Report:
    """Resumes where an earlier run with the same settings stopped. Corrections are never touched.

    With no `side`, it is that of the bag's only glove, and otherwise right.
    """
    settings = settings or Settings()
    if settings.self_train:
        require_training()
    with BagReader(bag, rig) as reader:
        info = _describe(reader, side)
        setup = _setup(Path(out), settings)
        earlier = given_shape(settings.shape_from, info) if settings.shape_from else None
        start = _start(info, setup, settings, earlier)
        check_labelling_suits_corrections(Path(out), start)
        writer = SessionWriter(out, info)
        shot_count = reader.topics[reader.contents.cameras[info.cameras[0]].color].count
        chunk_count = -(-shot_count // CHUNK_FRAMES)
        with _locked(writer.path), _workers(settings, chunk_count) as workers:
            for chunk in writer.record(_shots(reader, info)):
                progress("Copying", min(chunk + 1, chunk_count), chunk_count)
                if chunk < min(core_count(), chunk_count - 1):  # An idle worker loads its networks.
                    workers.submit(jobs.look_at, setup, start, [0])
            report = _label(writer, setup, start, workers, progress)
    return (
        learn_and_refit(Session(out), STEPS, settings, progress) if settings.self_train else report
    )


def learn_and_refit(session: Session, steps: int, settings: Settings, progress: Progress) -> Report:
    """Teach the depth network this session, and label it again with the same shape."""
    earlier, writer = session.labelling, SessionWriter(session.path, session.info)
    pupil, own = (
        settings.depth_model or depth_model_of(session.path),
        session.path / OWN_DEPTH_MODEL,
    )
    model = earlier.settings.get("model")
    with _locked(writer.path):
        self_train(session, pupil, own, steps, partial(progress, "Training"))
        setup = _setup(session.path, Settings(model=Path(model) if model else None))
        start = earlier.model_copy(
            update={"settings": earlier.settings | {"networks": setup.digest}}
        )
        with _workers(settings, writer.chunk_count) as workers:
            return _label(writer, setup, start, workers, progress)


def depth_model_of(session: Path) -> Path:
    own = session / OWN_DEPTH_MODEL
    return own if (own / f"{DEPTH_STEM}.onnx").exists() else SHIPPED


def _label(
    writer: SessionWriter,
    setup: jobs.Setup,
    start: Labelling,
    workers: Executor,
    progress: Progress,
) -> Report:
    if _plan(writer.labelling) != _plan(start):
        measured = "flesh" in start.settings
        writer.begin_labels(start if measured else _measured(setup, start, workers, progress))
    chunks, total = writer.unlabelled_chunks(), writer.chunk_count
    progress("Fitting", total - len(chunks), total)
    futures = [workers.submit(jobs.label_chunk, setup, writer, chunk) for chunk in chunks]
    for done, future in enumerate(as_completed(futures), total - len(chunks) + 1):
        future.result()
        progress("Fitting", done, total)
    writer.finish()
    report = Report.of(Session(writer.path))
    save_json(writer.path / REPORT_FILE, report)
    return report


def _measured(
    setup: jobs.Setup, start: Labelling, workers: Executor, progress: Progress
) -> Labelling:
    """A person keeps their bones from take to take. The flesh may gain or lose a glove."""
    session, notes = Session(setup.session), dict(start.settings)
    if not (moments := _glanced(session, setup, start, workers, progress)):
        return start
    measure = partial(jobs.measure, start, session.info.side, moments)
    own = workers.submit(measure)
    if beside := bones_beside(session, start.hand_model):
        name, bones = beside
        known, length_m = workers.submit(measure, bones), own.result()[0].length_m
        if abs(length_m / bones.length_m - 1) < SAME_HAND:
            logger.info("The bones are those of %s in %s.", session.info.subject, name)
            own, notes["bones_from"] = known, name
        else:
            logger.warning(
                "This hand is %.0f mm long, and that of %s in %s is %.0f mm, so it keeps its own "
                "bones. Check the takes' subjects and calibration.",
                *(1000 * length_m, session.info.subject, name, 1000 * bones.length_m),
            )
    wearer, flesh = own.result()
    return Labelling.of(wearer, start.imus_helped, start.mano, **notes, flesh=list(flesh))


def _glanced(
    session: Session, setup: jobs.Setup, start: Labelling, workers: Executor, progress: Progress
) -> list[Moment]:
    """Moments spread over the take, and ever more glances while few show the hand."""
    row_count, count = len(session), _GLANCES
    while True:
        firsts = np.unique(((np.arange(count) + 0.5) * row_count / count).astype(int)).tolist()
        glances = [[x + k for k in _GLANCE_ROWS if x + k < row_count] for x in firsts]
        found: dict[int, Moment] = {}
        for done, moments in enumerate(workers.map(partial(jobs.look_at, setup, start), glances)):
            found |= {moment.stamp_ns: moment for moment in moments}
            progress("Measuring", done + 1, len(glances))
            if len(found) >= _GLANCES * len(_GLANCE_ROWS):
                break
        if len(found) >= _FEWEST_MOMENTS or count * CHUNK_FRAMES / 3 >= row_count:
            break
        count *= 4
    return [found[x] for x in sorted(found)]


def _shots(bag: BagReader, info: SessionInfo) -> Iterator[Shot | ImuSample]:
    """Unpacking the bag takes as long as packing the session, so each gets a core."""

    def batches() -> Iterator[list[Shot | ImuSample]]:
        batch: list[Shot | ImuSample] = []
        for item in bag.shots(info.side, info.cameras):
            batch.append(item)
            if isinstance(item, Shot):
                yield batch
                batch = []
        yield batch

    return chain.from_iterable(read_ahead(batches(), _SHOTS_AHEAD))


def _describe(bag: BagReader, side: str | None) -> SessionInfo:
    rig = bag.rig()
    side = side or (next(iter(rig.gloves)) if len(rig.gloves) == 1 else SIDES[0])
    check_choice("side", side, SIDES)
    if not rig.cameras:
        raise InputError(f"{bag.path} has no colour images. Its topics: {', '.join(bag.topics)}.")
    if not bag.complete:
        logger.warning("%s was cut off. It is read up to the cut.", bag.path)
    for name, camera in rig.cameras.items():
        if camera.intrinsics is None or (camera.pose is None and len(rig.cameras) > 1):
            raise InputError(
                f"Camera {name} of {bag.path} lacks its intrinsics or its pose, and labels need "
                "both. Give a calibrated --rig, which may also leave that camera out."
            )
    return SessionInfo.of_bag(bag, side, rig).model_copy(update={"chunk_frames": CHUNK_FRAMES})


def _setup(out: Path, settings: Settings) -> jobs.Setup:
    bundle, depth_model = Bundle(settings.model), settings.depth_model or depth_model_of(out)
    if not (depth_path := depth_model / f"{DEPTH_STEM}.onnx").is_file():
        raise InputError(f"{depth_path} does not exist. Give a SESSION/{OWN_DEPTH_MODEL} folder.")
    digest = hashlib.sha256()
    for path in (depth_path, *(bundle.path(part, ".onnx") for part in bundle.parts)):
        digest.update(path.read_bytes())
    model = settings.model and settings.model.resolve()
    return jobs.Setup(out.absolute(), model, depth_model.resolve(), digest.hexdigest()[:16])


def _start(
    info: SessionInfo, setup: jobs.Setup, settings: Settings, earlier: Labelling | None
) -> Labelling:
    """How the labels are to be made. Unless it has the flesh, the hand is yet to be measured."""
    wearer = load_hand_model(info.side, settings.mano).wearer
    if size := info.rig.wearer:  # Only a first guess: it may be of an earlier volunteer.
        wearer = Wearer.from_size(size)
    notes: dict = {"model": setup.model and str(setup.model), "networks": setup.digest}
    if earlier is not None:
        wearer, notes["flesh"] = earlier.wearer, earlier.settings["flesh"]
        notes["given_shape"] = earlier.wearer_size.model_dump(mode="json")
    imus_help = settings.imus and info.side in info.rig.gloves
    return Labelling.of(wearer, imus_help, settings.mano, **notes)


def _plan(labelling: Labelling | None) -> tuple | None:
    """All that was chosen and not measured. Labels of the same plan can be kept."""
    if labelling is None:
        return None
    chosen = [labelling.settings.get(key) for key in ("networks", "given_shape")]
    return labelling.imus_helped, labelling.mano, chosen


def _workers(settings: Settings, chunk_count: int) -> AbstractContextManager[Executor]:
    if settings.scheduler is not None:
        return dask_workers(settings.scheduler)
    return local_workers(max(1, min(settings.workers or core_count(), chunk_count)))


@contextmanager
def _locked(session: Path) -> Iterator[None]:
    """Two runs at once would mix their labels."""
    folder = os.open(session, os.O_RDONLY)
    try:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{session} is being annotated already. Wait for that run.") from None
        yield
    finally:
        os.close(folder)
