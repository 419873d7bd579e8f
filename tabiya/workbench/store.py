"""What the workbench keeps on disk for a list file or a rule file, in a folder private to the user."""

import hashlib
import json
import os
import re
import secrets
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

import platformdirs

from tabiya.errors import InputError
from tabiya.files import updating, write_text
from tabiya.questions.models import Model, load_model
from tabiya.schema import from_plain, to_plain
from tabiya.stored import envelope, read_json

KIND, VERSION = "workbench", 1
REMEMBERED_IDS = 500  # of replaced versions, so that a late or repeated request brings none back
SPARE_MODELS = 3  # the latest stay, since their games may not be in the store yet


def state_folder() -> Path:
    """``TABIYA_STATE``, or the user's folder for what programs keep between runs."""
    return Path(os.environ.get("TABIYA_STATE") or platformdirs.user_state_dir("tabiya")).expanduser()


class EntryVersion(TypedDict):
    id: str
    value: Any


@dataclass(frozen=True)
class StoreEntry:
    """One file of a store."""

    versions: list[EntryVersion]  # the latest comes last
    replaced: list[str]  # the ids of versions that must not come back

    @classmethod
    def read(cls, path: Path) -> "StoreEntry":
        """Raises ``InputError`` if the file is damaged, or a later release wrote it."""
        data = read_json(path, what="the workbench's", versions={KIND: VERSION})
        try:
            return from_plain(data, cls)
        except ValueError as error:
            raise InputError("is damaged.", path=path) from error


class Store:
    """Named entries, such as a draft, that belong to one ``owner``: a file's path, or a built-in name.

    An entry holds versions, each with an ``id`` and a ``value``. A new version removes only those that it
    says it replaces. So where two tabs or two workbenches go on from the same one, both results stay.
    """

    def __init__(self, owner: str) -> None:
        self.owner = owner
        digest = hashlib.sha256(os.fsencode(owner)).hexdigest()[:16]
        self.folder = state_folder().absolute() / "workbench" / digest
        self.notices: list[str] = []  # for the page to show once

    def versions(self, name: str) -> list[EntryVersion]:
        """The latest comes last."""
        path = self.folder / f"{name}.json"
        if not path.exists():
            return []
        with suppress(InputError):
            return StoreEntry.read(path).versions
        with self._updating(path):
            return self._read(path).versions

    def keep(
        self, name: str, id_: str, value: object, *, replaces: Collection[str] = (), most: int | None = None
    ) -> None:
        """Add a version, unless its value is None, and leave at ``most`` so many.

        It is on the disk when this returns. Raises ``InputError`` if it cannot be written.
        """
        with self._updating(path := self.folder / f"{name}.json"):
            entry = self._read(path)
            replaced = list(dict.fromkeys([*entry.replaced, *replaces]))
            versions = [version for version in entry.versions if version["id"] not in (id_, *replaces)]
            if value is not None and id_ not in replaced:
                versions.append({"id": id_, "value": value})
            entry = StoreEntry(versions[-most:] if most else versions, replaced[-REMEMBERED_IDS:])
            data = envelope(KIND, VERSION, {}) | {"owner": self.owner} | to_plain(entry)
            write_text(path, json.dumps(data))

    def keep_copy(self, path: Path) -> Path:
        """Copy a file, byte for byte, and say where to."""
        with self._updating(copy := self.folder / f"copy-{secrets.token_hex(4)}{path.suffix}"):
            shutil.copyfile(path, copy)
        return copy

    def keep_model(self, model: Model, *, in_use: Collection[str]) -> str:
        """Write a game's model, and give its id. Older ones that are not ``in_use`` are deleted."""
        id_ = secrets.token_hex(8)
        with self._updating(path := self.folder / f"{id_}.model"):
            model.save(path)
        with updating(self.folder / "models"):
            by_age = sorted(self.folder.glob("[!.]*.model"), key=lambda other: other.stat().st_mtime)
            for other in by_age[:-SPARE_MODELS]:
                if other.stem not in in_use:
                    other.unlink()
        return id_

    def model(self, id_: str) -> Model:
        """Raises ``InputError`` if it is not there, or is damaged."""
        if not re.fullmatch("[0-9a-f]{16}", id_):
            raise InputError("that is not the id of a model.")
        return load_model(self.folder / f"{id_}.model")

    @contextmanager
    def _updating(self, path: Path) -> Iterator[None]:
        try:
            self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.folder.mkdir(mode=0o700, exist_ok=True)
            with updating(path):
                yield
                if path.exists():
                    path.chmod(0o600)
        except OSError as error:
            cause = f"cannot be written ({error.strerror}). Set TABIYA_STATE to another folder."
            raise InputError(cause, path=self.folder) from error

    def _read(self, path: Path) -> StoreEntry:
        """A file that cannot be read is set aside, so that neither it nor later work is lost."""
        if path.exists():
            try:
                return StoreEntry.read(path)
            except InputError as error:
                aside = path.rename(path.with_suffix(f".{secrets.token_hex(4)}.unread"))
                self.notices.append(
                    f"Earlier work could not be read, and is set aside: {aside} {error.cause}"
                )
        return StoreEntry([], [])
