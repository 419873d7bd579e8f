"""Which loader a network needs: the table of kinds behind ``load_subject``."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from tabiya.belief_maps.subject import language_subject
from tabiya.errors import InputError
from tabiya.files import PathLike
from tabiya.kinds import KindTable
from tabiya.language.player import load_language_model
from tabiya.loading.subject_kinds import SubjectKind, is_stored_file, names_language_model
from tabiya.probes.networks import NetworkSubject, network_subject
from tabiya.probes.subjects import Subject
from tabiya.stored import read_stored

# They are asked from the last to the first. lc0's kind takes any file that is left, and says what is wrong.
SUBJECT_KINDS = KindTable[SubjectKind](
    "kind of network",
    {
        "lc0": "tabiya.loading.subject_kinds:LC0",
        "language-model": "tabiya.loading.subject_kinds:LANGUAGE_MODEL",
        "manager": "tabiya.loading.subject_kinds:MANAGER",
        "reward": "tabiya.loading.subject_kinds:REWARD",
    },
)


def register_subject(
    name: str, *, recognises: Callable[[Path], bool], load: Callable[[Path], Subject]
) -> None:
    """Let ``load_subject`` open another kind of network, for the rest of this process.

    ``recognises`` is asked about each path before the built-in kinds are. Using a ``name`` again replaces
    that kind; a built-in name raises ``InputError``.
    """
    SUBJECT_KINDS.add(name, SubjectKind(recognises, load))


def load_subject(name: PathLike, *, fill: str = "fen_only", text: str | None = None) -> Subject:
    """An lc0 network or Maia's name, a language model, a manager, a reward, or a registered kind's file.

    ``fill`` is as in ``load_network``, and matters to lc0 networks alone. ``text`` is as in
    ``load_language_model``, and matters to language models alone. Raises ``InputError`` for a file that is
    missing, damaged or of no known kind.
    """
    if text is not None and names_language_model(name, text):
        return language_subject(load_language_model(name, text=text))
    path = Path(name)
    for kind in reversed(list(SUBJECT_KINDS.values())):
        if kind.recognises(path):
            subject = kind.load(path)
            if isinstance(subject, NetworkSubject) and subject.network.fill != fill:
                return network_subject(replace(subject.network, fill=fill))
            return subject
    if is_stored_file(path):  # no kind is allowed, so this raises with the file's own kind or its damage
        read_stored(path, what="a network that can be probed", versions={})
    raise InputError(
        "is a folder that holds no language model. Give a 'belief' folder, or a network's file.", path=name
    )


def load_subjects(
    names: Iterable[PathLike], *, fill: str = "fen_only", text: str | None = None
) -> list[Subject]:
    """Networks to set side by side, each once. Raises ``InputError`` if two would have the same name."""
    subjects = [load_subject(name, fill=fill, text=text) for name in dict.fromkeys(names)]
    if len({subject.name for subject in subjects}) < len(subjects):
        raise InputError("two networks have the same name. Rename one file.")
    return subjects
