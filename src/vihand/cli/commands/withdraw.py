from pathlib import Path
from typing import Annotated

import typer


def command(
    subject: Annotated[str, typer.Argument(help="Exactly as it was given when recording.")],
    folders: Annotated[
        list[Path], typer.Argument(help="Where your takes, sessions, exports and bundles are.")
    ],
    yes: Annotated[bool, typer.Option("--yes", help="Remove without asking.")] = False,
) -> None:
    """List and then remove a person's takes, labels and exported rows."""
    from vihand.dataset.withdrawal import Withdrawal

    found = Withdrawal.find(subject, folders)
    lists: dict[str, list] = {
        "Takes to remove": [str(path) for files in found.takes.values() for path in files],
        "Sessions to remove, with their images, labels and corrections": found.sessions,
        "Exported takes to remove": [
            f"{root}: {take.folder}, {take.frame_count:,} frames"
            for root, takes in found.exports.items()
            for take in takes
        ],
        "Pictures to remove from the reports of adapted bundles": found.pictures,
        "Bundles trained on this person, which stay: train them again or delete them": [
            f"{folder}: {', '.join(parts)}" for folder, parts in found.bundles.items()
        ],
        "Depth networks that learned from this person, which stay: delete them": (
            found.depth_networks
        ),
        "Check these yourself": found.unchecked,
        "Similar subjects, which stay": [
            repr(other)
            for other in sorted(found.other_subjects)
            if _letters(other) == _letters(subject)
        ],
    }
    for title, lines in lists.items():
        if lines:
            print(f"{title}:", *(f"  {line}" for line in lines), sep="\n")
    if not found.has_data:
        others = ", ".join(map(repr, sorted(found.other_subjects)[:30])) or "none"
        print(f"No data of {subject!r} is in these folders. Other subjects: {others}.")
        raise typer.Exit(1)
    if not yes:
        typer.confirm(f"Remove all of this data of {subject!r} for good?", abort=True)
    found.remove()
    print("Removed. Copies elsewhere, such as backups and shared exports, are yours to remove.")


def _letters(name: str) -> list[str]:
    return [letter for letter in name.casefold() if letter.isalnum()]
