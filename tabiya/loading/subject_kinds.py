"""The built-in kinds of network: how to tell each one's files, and how to open them."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tabiya.belief_maps.subject import is_language_model, language_subject
from tabiya.centaur import models as managers
from tabiya.engines.leela import load_network
from tabiya.errors import InputError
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


LANGUAGE_MODEL = SubjectKind(recognises=is_language_model, load=language_subject)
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
