"""Finds and removes one person's data. Only the subject stored in a thing makes it match."""

import os
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from vihand.bags.backlog import backlog_folder
from vihand.bags.metadata import METADATA_FILE, read_metadata
from vihand.bags.repair import ORIGINAL_SUFFIX
from vihand.bags.storage import STORAGE_SUFFIXES, BagStorage
from vihand.bags.writer import is_being_written
from vihand.dataset import coco
from vihand.dataset.datasheet import write_datasheet
from vihand.dataset.export import take_folders
from vihand.dataset.files import load_json, save_json
from vihand.dataset.info import INFO_FILE, SessionInfo
from vihand.dataset.manifest import MANIFEST_FILE, ExportedTake, Manifest
from vihand.dataset.provenance import (
    ADAPTATION_PICTURE,
    ADAPTATION_REPORT,
    DEPTH_RECORD_FILE,
    DEPTH_STEM,
    AdaptationReport,
    DepthRecord,
    names_subject,
)
from vihand.errors import InputError, VihandError
from vihand.vifnet.bundle import MANIFEST as BUNDLE_FILE
from vihand.vifnet.bundle import Bundle

_LEFT_BY_REPAIR = rf"(\.part|{re.escape(ORIGINAL_SUFFIX)}\d*)?"


@dataclass
class Withdrawal:
    subject: str
    takes: dict[Path, list[Path]] = field(default_factory=dict)  # Each folder's files to remove
    sessions: list[Path] = field(default_factory=list)
    exports: dict[Path, list[ExportedTake]] = field(default_factory=dict)
    pictures: list[Path] = field(default_factory=list)  # In the reports of adapted bundles
    bundles: dict[Path, list[str]] = field(default_factory=dict)  # Their parts; these are kept.
    depth_networks: list[Path] = field(default_factory=list)  # These too
    other_subjects: set[str] = field(default_factory=set)
    unchecked: list[str] = field(default_factory=list)  # What might hold more, each with why
    _others: list[Path] = field(default_factory=list)
    _sources: list[Path] = field(default_factory=list)

    @classmethod
    def find(cls, subject: str, folders: Iterable[Path]) -> "Withdrawal":
        """Changes nothing. Links to folders are reported and not followed."""
        if not subject.strip():
            raise InputError("Name the subject, exactly as it was given when recording.")
        found, roots = cls(subject), [folder.resolve() for folder in folders]
        for root in roots:
            if not root.is_dir():
                raise InputError(f"{root} is not a folder. Give the folders that hold your data.")
        for root in dict.fromkeys(roots):
            if not any(other in root.parents for other in roots):
                found._search(root, roots)
        for source in dict.fromkeys(found._sources):
            if source.exists() and not _within(source, roots):
                found.unchecked.append(f"{source} is a source of this data, outside these folders.")
        for session in found.sessions:
            if inner := [path for path in found._others if session in path.parents]:
                raise InputError(f"{inner[0]} lies inside the session {session}. Move it out.")
        return found

    @property
    def has_data(self) -> bool:
        return bool(self.takes or self.sessions or self.exports or self.pictures)

    def remove(self) -> None:
        """What names the subject goes last, so that a run that is cut short can be repeated."""
        for picture in self.pictures:
            picture.unlink(missing_ok=True)
        for root, takes in self.exports.items():
            _remove_exported(root, takes)
        for folder, files in self.takes.items():
            for path in files:
                path.unlink(missing_ok=True)
            _remove_if_empty(folder)
        for session in filter(Path.exists, self.sessions):
            for path in sorted(session.iterdir(), key=lambda path: path.name == INFO_FILE):
                _remove(path)
            session.rmdir()

    def _search(self, root: Path, roots: list[Path]) -> None:
        def unreadable(error: OSError) -> None:
            self.unchecked.append(f"{error.filename} cannot be read: {error.strerror}.")

        for name, inner, files in os.walk(root, onerror=unreadable):
            folder = Path(name)
            inner.sort()
            for link in (folder / x for x in inner if (folder / x).is_symlink()):
                if not _within(link.resolve(), roots):
                    self.unchecked.append(f"{link} is a link to {link.resolve()}.")
            checks = (
                (INFO_FILE, self._check_session),
                (MANIFEST_FILE, self._check_export),
                (BUNDLE_FILE, self._check_bundle),
                (f"{DEPTH_STEM}.onnx", self._check_depth_network),
            )
            for check in (check for file, check in checks if file in files):
                try:
                    check(folder)
                except VihandError as error:
                    self.unchecked.append(str(error).splitlines()[0])
            self._check_takes(folder, sorted(files))

    def _matches(self, subject: str, path: Path) -> bool:
        if subject != self.subject:
            self.other_subjects.add(subject)
            self._others.append(path)
        return subject == self.subject

    def _check_session(self, folder: Path) -> None:
        info = load_json(folder / INFO_FILE, SessionInfo)
        if self._matches(info.subject, folder):
            self.sessions.append(folder)
            self._sources.append(Path(info.source))

    def _check_export(self, folder: Path) -> None:
        manifest = load_json(folder / MANIFEST_FILE, Manifest)
        if takes := [take for take in manifest.takes if self._matches(take.subject, folder)]:
            self.exports[folder] = takes
            self._sources += [Path(take.session) for take in takes]

    def _check_bundle(self, folder: Path) -> None:
        bundle = Bundle(folder)
        self._others.append(folder)
        for part in bundle.parts:
            if any(names_subject(entry, self.subject) for entry in bundle.record(part).trained_on):
                self.bundles.setdefault(folder, []).append(part)
        if (picture := folder / ADAPTATION_PICTURE).exists():
            shown = load_json(folder / ADAPTATION_REPORT, AdaptationReport).footage
            if any(names_subject(entry, self.subject) for entry in shown):
                self.pictures.append(picture)

    def _check_depth_network(self, folder: Path) -> None:
        if _within(folder, self.sessions):
            return  # It goes with its session.
        if not (path := folder / DEPTH_RECORD_FILE).exists():
            raise InputError(f"The depth network {folder} does not say whom it has learned from.")
        if any(names_subject(x, self.subject) for x in load_json(path, DepthRecord).trained_on):
            self.depth_networks.append(folder)

    def _check_takes(self, folder: Path, names: list[str]) -> None:
        """File by file, since a folder may hold several people's."""
        stored = [x for x in names if x.lower().endswith(STORAGE_SUFFIXES) and x[:2] != "._"]
        own = [name for name in stored if self._is_own(folder / name)]
        whole = own and own == stored
        stems = [METADATA_FILE, "truth.npz", *own] if whole else own
        patterns = [re.escape(stem) + _LEFT_BY_REPAIR for stem in stems]
        files = [x for pattern in patterns for x in names[::-1] if re.fullmatch(pattern, x)]
        if own:
            self.takes[folder] = [folder / name for name in files]
        for path in self.takes.get(folder, []):
            if path.is_symlink():
                self._sources.append(path.resolve())
        if whole and (rest := sorted(set(names) - set(files))):
            self.unchecked.append(f"{folder} also holds {', '.join(rest[:5])}, which will stay.")

    def _is_own(self, path: Path) -> bool:
        try:
            with BagStorage(path) as bag:
                subject, backlog = bag.details.get("subject", ""), backlog_folder(bag)
        except (VihandError, OSError) as error:
            self.unchecked.append(f"{path} cannot be read: {error}")
            return False
        information = read_metadata(path.parent)
        listed, custom = information.get("relative_file_paths"), information.get("custom_data")
        if isinstance(listed, list) and path.name in listed and isinstance(custom, dict):
            subject = str(custom.get("subject", subject))  # As the bag's readers have it
        if subject == self.subject and is_being_written(path):
            raise InputError(f"{path} is still being recorded. Stop the recorder first.")
        if subject == self.subject and backlog:
            self.takes[backlog] = sorted(backlog.iterdir())
        return self._matches(subject, path)


def _remove_exported(root: Path, takes: list[ExportedTake]) -> None:
    manifest = load_json(root / MANIFEST_FILE, Manifest)
    for folder in (x for take in takes for x in take_folders(root, manifest, take) if x.exists()):
        _remove(folder)
        _remove_if_empty(folder.parent)
    if manifest.layout == "coco":
        coco.remove_rows(root, takes)
    manifest.takes = [take for take in manifest.takes if take not in takes]
    write_datasheet(root, manifest)
    save_json(root / MANIFEST_FILE, manifest)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()


def _remove_if_empty(folder: Path) -> None:
    if not any(folder.iterdir()):
        folder.rmdir()


def _within(path: Path, roots: list[Path]) -> bool:
    return any(path.is_relative_to(root) for root in roots)
