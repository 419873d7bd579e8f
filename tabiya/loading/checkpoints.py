"""A folder of checkpoints: one network at several steps of its training."""

import re
from collections.abc import Callable
from pathlib import Path

from tabiya.errors import InputError, clipped
from tabiya.files import PathLike, read_failure
from tabiya.loading.subjects import load_subject
from tabiya.probes.subjects import Subject
from tabiya.progress import notice

_SIDE_FILES = (".json", ".jsonl", ".txt", ".md", ".log", ".csv", ".png", ".html", ".yaml", ".yml")


def load_checkpoints(
    folder: PathLike, *, load: Callable[[Path], Subject] = load_subject
) -> dict[int, Subject]:
    """Each file or folder in ``folder`` that has a number in its name, by that step, in order.

    The step is the last number before the suffix, as in ``checkpoint-500`` or ``64x6-20000.pb.gz``. Logs and
    the like are passed over. Raises ``InputError`` for under two checkpoints, or two with one step.
    """
    try:
        entries = sorted(Path(folder).iterdir())
    except OSError as error:
        raise read_failure(error, folder) from error
    paths: dict[int, Path] = {}
    unnumbered = []
    for path in entries:
        if path.name.startswith(".") or path.suffix.lower() in _SIDE_FILES:
            continue
        if not (numbers := re.findall(r"\d+", re.sub(r"(\.[a-zA-Z]\w*)+$", "", path.name))):
            unnumbered.append(path.name)
        elif (other := paths.setdefault(int(numbers[-1]), path)) != path:
            raise InputError(f"has the same step as {clipped(other.name)}. Keep one of them.", path=path)
    if unnumbered:
        notice(f"Left out, with no step in the name: {clipped(', '.join(unnumbered), 200)}.")
    if len(paths) < 2:
        raise InputError(
            "holds under two checkpoints. Each needs its step in its name, as in checkpoint-500.", path=folder
        )
    subjects = {step: load(paths[step]) for step in sorted(paths)}
    if len({subject.name for subject in subjects.values()}) < len(subjects):
        raise InputError("holds two checkpoints of the same name. Rename one.", path=folder)
    return subjects
