"""One hand shape for each person: finds the session that has measured theirs already."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from vihand.bags.ordering import natural_order
from vihand.dataset import Labelling, Session, SessionInfo
from vihand.dataset.files import load_json
from vihand.dataset.info import INFO_FILE, LABELLING_FILE
from vihand.errors import InputError
from vihand.hand.wearer import Wearer

SAME_HAND = 0.1  # Two measurements of one hand's length differ by less than this share.


def given_shape(path: Path, info: SessionInfo) -> Labelling:
    earlier = Session(path)
    if len({earlier.info.subject, info.subject} - {""}) > 1:
        raise InputError(
            f"{earlier.path} is of {earlier.info.subject}, and this take is of {info.subject}. "
            "Give a session of the same person, or none."
        )
    if "flesh" not in earlier.labelling.settings:
        raise InputError(f"No hand was measured in {earlier.path}. Give another session, or none.")
    return earlier.labelling


def bones_beside(session: Session, hand_model: str) -> tuple[str, Wearer] | None:
    """The name and the bones of a session in the same folder that has the same hand."""
    found = [
        (name, labelling)
        for name, labelling in _of_the_same_hand(session)
        if labelling.hand_model == hand_model
        and "flesh" in labelling.settings
        and labelling.settings.get("bones_from") != session.name  # These would be its own again.
    ]
    if not found:
        return None
    name, labelling = min(found, key=lambda x: (_borrowed(x[1]), natural_order(x[0])))
    return name, labelling.wearer


def _of_the_same_hand(session: Session) -> Iterator[tuple[str, Labelling]]:
    """One camera without depth cannot tell a hand's size, so its sessions do not count."""
    own, subject, side = session.path.resolve(), session.info.subject, session.info.side
    for path in own.parent.glob(f"*/{INFO_FILE}") if subject else ():
        with suppress(InputError):  # Another session's damage is not this run's concern.
            info, folder = load_json(path, SessionInfo), path.parent
            same = folder.resolve() != own and (info.subject, info.side) == (subject, side)
            if same and (info.cameras[1:] or Session(folder).depth(0, *info.cameras) is not None):
                yield folder.name, load_json(folder / LABELLING_FILE, Labelling)


def _borrowed(labelling: Labelling) -> bool:
    return "bones_from" in labelling.settings or "given_shape" in labelling.settings
