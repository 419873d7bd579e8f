"""The built-in kinds of network: how to tell each one's files, and how to open them."""

import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tabiya.belief_maps.model_folders import model_folder
from tabiya.belief_maps.subject import language_subject
from tabiya.centaur import models as managers
from tabiya.engines.leela import load_network
from tabiya.errors import InputError
from tabiya.files import PathLike
from tabiya.language.player import load_language_model
from tabiya.probes.networks import network_subject
from tabiya.probes.subjects import Subject
from tabiya.rewards import models as rewards
from tabiya.stored import is_stored, read_stored


@dataclass(frozen=True)
class SubjectKind:
    """One kind of network that ``load_subject`` opens."""

    recognises: Callable[[Path], bool]  # it is asked about any name, even one that is no file
    load: Callable[[Path], Subject]


def is_stored_file(path: Path) -> bool:
    return path.is_file() and is_stored(path)


def is_stored_as(path: Path, kind: str) -> bool:
    """Whether Tabiya stored this file under that kind, in any version."""
    if not is_stored_file(path):
        return False
    try:
        read_stored(path, what=kind, versions={kind: sys.maxsize})
    except InputError:
        return False
    return True


def names_language_model(name: PathLike, text: str | None) -> bool:
    """Whether this is a model's folder, or with a ``text`` to read, a name such as ``owner/model``.

    Without a text, a mistyped path is never looked for on the hub.
    """
    is_hub_name = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", Path(name).as_posix()) and not Path(name).exists()
    return model_folder(name) is not None or (text is not None and bool(is_hub_name))


LANGUAGE_MODEL = SubjectKind(
    recognises=lambda path: names_language_model(path, None),
    load=lambda path: language_subject(load_language_model(path)),
)
MANAGER = SubjectKind(
    recognises=lambda path: is_stored_as(path, managers.KIND),
    load=lambda path: managers.load_manager(path).subject(),
)
REWARD = SubjectKind(
    recognises=lambda path: is_stored_as(path, rewards.KIND),
    load=lambda path: rewards.load_reward(path).subject(),
)
LC0 = SubjectKind(
    recognises=lambda path: not path.is_dir() and not is_stored_file(path),
    load=lambda path: network_subject(load_network(path)),
)
