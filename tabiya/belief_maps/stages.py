"""Which stages of a run's folder are done.

A finished stage leaves ``STAGE.json``, with its job (its settings, and the stamp of the stage before), its
result, a checksum of each file, and one of itself. Version 1 of this record has no checksums.
"""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from tabiya.belief_maps.model_folders import CHECKSUMS_FILE, SEEN_FILE, damaged_file
from tabiya.belief_maps.results import Result, StageRecord
from tabiya.errors import InputError, clipped
from tabiya.files import (
    PathLike,
    check_folder,
    checksum,
    force,
    is_forced,
    latest,
    protecting,
    together,
    written_by,
)
from tabiya.progress import notice
from tabiya.stored import envelope, read_json, reading, write_json

R = TypeVar("R", bound=Result)

KIND, VERSION = "belief-stage", 2
STAGE_FILES = {
    "narrate": ("train.txt", "held-out.txt", "human.parquet"),
    "train": ("model",),
    "sample": ("moves.parquet", "samples.txt", "unreadable.txt"),
    "stats": ("stats.png", "barely-trained.parquet"),
    # Those of the text `moves`.
    "learn": ("model", "barely-trained", "held-out.pgn"),
    "score": (),
    "play": ("games.pgn",),
    "play-barely-trained": ("barely-trained.pgn",),
}
WRITER = "belief"
_PREVIOUS = {"train": "narrate", "sample": "train", "stats": "sample"}
_MODELS = ("model", "barely-trained")
_MODEL_FILES = ("config.json", "model.safetensors", "tokenizer.json")  # others may be added beside them


def _checksum(path: Path) -> str | None:
    """Of a file or of a model's folder; None if it is missing, or a part of it is missing or damaged."""
    if path.name in _MODELS:
        parts = [_checksum(path / name) for name in _MODEL_FILES]
        with suppress(InputError):  # its checksums may be what is damaged
            if None not in parts and not damaged_file(path):
                return hashlib.sha256(str(parts).encode()).hexdigest()
        return None
    return checksum(latest(path)) if latest(path).is_file() else None


def _record_checksum(data: Mapping[str, Any]) -> str:
    return hashlib.sha256(
        json.dumps([data[key] for key in ("job", "figures", "stamp", "files")]).encode()
    ).hexdigest()


def _files_of(stage: str) -> list[str]:
    """Those that a stage writes, with a model's folder spelt out."""
    names = []
    for name in STAGE_FILES[stage]:
        parts = (*_MODEL_FILES, "generation_config.json", "tokenizer_config.json", CHECKSUMS_FILE, SEEN_FILE)
        names += [f"{name}/{part}" for part in parts] if name in _MODELS else [name]
    return names


def _files_in(model: PathLike | None) -> list[Path]:
    return list(Path(model).glob("*")) if model else []


@dataclass(frozen=True)
class Stages:
    """The records in one folder."""

    folder: Path

    def require(self, stage: str, *files: str) -> StageRecord:
        """The record of a stage that is up to date, and of which these files are as it left them."""
        record, checksums = self.read(stage)
        remedy = f"Run 'tabiya belief {stage}' again."
        for name in files:
            if not self._is_intact(name, checksums):
                raise InputError(
                    f"is missing, or is not what the stage '{stage}' last finished writing. {remedy}",
                    path=self.folder / name,
                )
        previous = _PREVIOUS.get(stage)
        if previous and self._path(previous).exists() and self.require(previous).stamp != record.job["after"]:
            raise InputError(
                f"the stage '{previous}' has changed since '{stage}' was done. {remedy}", path=self.folder
            )
        return record

    @written_by(WRITER)
    def read(self, stage: str) -> tuple[StageRecord, dict[str, str | None] | None]:
        """A stage's record, and its checksums if it has them."""
        if stage not in STAGE_FILES:
            raise InputError(f"`stage` must be one of {', '.join(STAGE_FILES)}, not '{clipped(stage)}'.")
        path = latest(self._path(stage))
        if not path.exists() and self._path("learn").exists() and not self._path("narrate").exists():
            raise InputError(
                "is a run of the text 'moves', whose stages are all in 'tabiya belief run'. "
                "For its model, use 'belief score', 'belief play' or 'belief atlas'.",
                path=self.folder,
            )
        if not path.exists():
            raise InputError(
                f"has not been through the stage '{stage}'. Run 'tabiya belief {stage}' first.",
                path=self.folder,
            )
        with reading(path):
            data = read_json(path, what="the record of a stage", versions={KIND: VERSION})
            if "checksum" in data and data["checksum"] != _record_checksum(data):
                raise InputError(
                    "is damaged: it does not match its checksum. Delete it, and run the stage again."
                )
            record = StageRecord(dict(data["job"]), dict(data["figures"]), data["stamp"])
            if stage in _PREVIOUS and "after" not in record.job:
                raise KeyError("after")
            return record, dict(data["files"]) if data["format_version"] > 1 else None

    def is_done(self, stage: str, job: Mapping[str, Any]) -> bool:
        """Whether the stage finished this job, and all its files are intact."""
        if not self._path(stage).exists():
            return False
        record, checksums = self.read(stage)
        # An older record may say less of its job than today's do.
        is_same_job = all(job.get(name) == value for name, value in record.job.items())
        return is_same_job and all(self._is_intact(name, checksums) for name in STAGE_FILES[stage])

    def disowns(self, name: str) -> bool:
        """Whether some stage here wrote a file or a model of this name, and none left it as it is now."""
        recorded = []
        for stage, names in STAGE_FILES.items():
            if name in names and self._is_record(self._path(stage)):
                recorded.append(self.read(stage)[1])
        return bool(recorded) and not any(self._is_intact(name, checksums) for checksums in recorded)

    def check_ahead(self, *stages: str, more: Sequence[str] = (), base: PathLike | None = None) -> None:
        """Raise ``InputError`` now if a later stage would find someone else's file in its place."""
        with protecting(_files_in(base)), force():  # whatever is done already, the base must stay
            check_folder(self.folder, WRITER, [name for stage in stages for name in _files_of(stage)])
        names = list(more)
        for stage in stages:
            self._check_text(stage)
            checksums = self.read(stage)[1] if self._path(stage).exists() else {}
            if not all(self._is_intact(name, checksums) for name in STAGE_FILES[stage]):
                names += _files_of(stage)
        check_folder(self.folder, WRITER, names)

    def run(
        self,
        stage: str,
        job: Mapping[str, Any],
        work: Callable[[], R],
        load: Callable[[dict[str, Any]], R],
        *,
        base: PathLike | None = None,
    ) -> R:
        """Do ``work``, unless this job is done and all its files are intact: then ``load`` its result.

        The stage's files and its record change together. ``base`` is a model's folder that it starts from.
        """
        job = json.loads(json.dumps(job, default=lambda number: number.item()))
        with protecting(_files_in(base)), together(self.folder, WRITER):
            if self.is_done(stage, job):
                notice(f"The stage '{stage}' is already done with these settings.")
                with reading(self._path(stage)):
                    return load(self.read(stage)[0].figures)
            self._check_text(stage)
            check_folder(self.folder, WRITER, _files_of(stage))
            figures = work().to_json()
            stamp = hashlib.sha256(json.dumps([job, figures]).encode()).hexdigest()[:16]
            self._write(stage, StageRecord(dict(job), figures, stamp))
        return load(figures)

    def _check_text(self, stage: str) -> None:
        """Runs of both texts keep a model under one name, and neither may replace the other's."""
        other = {"train": "learn", "learn": "train"}.get(stage)
        if not other or not self._path(other).exists() or is_forced():
            return
        if self._is_intact("model", self.read(other)[1]):
            raise InputError(
                "was trained on another `text`, so it is left as it is. "
                "Choose another folder, or replace it with `force`.",
                path=self.folder / "model",
            )

    def _path(self, stage: str) -> Path:
        return self.folder / f"{stage}.json"

    @staticmethod
    def _is_record(path: Path) -> bool:
        """A model from elsewhere may lie beside a train.json of its own."""
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return KIND.encode() in file.read(100)

    def _is_intact(self, name: str, checksums: Mapping[str, str | None] | None) -> bool:
        present = _checksum(self.folder / name)
        return present is not None and (checksums is None or checksums.get(name) == present)

    def _write(self, stage: str, record: StageRecord) -> None:
        checksums = {name: _checksum(self.folder / name) for name in STAGE_FILES[stage]}
        data = {**envelope(KIND, VERSION, {}), **vars(record), "files": checksums}
        write_json(self._path(stage), data | {"checksum": _record_checksum(data)})
