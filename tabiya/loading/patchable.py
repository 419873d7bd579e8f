"""Which subject patching needs: a language model keeps its output layer for it."""

from tabiya.belief_maps.token_patching import token_subject
from tabiya.files import PathLike
from tabiya.language.player import load_language_model
from tabiya.loading.subject_kinds import names_language_model
from tabiya.loading.subjects import load_subject
from tabiya.probes.subjects import Subject


def load_patchable(name: PathLike, *, fill: str, text: str | None) -> Subject:
    if names_language_model(name, text):
        return token_subject(load_language_model(name, text=text))
    return load_subject(name, fill=fill)
