"""Running a subject to its outputs, with a layer recorded or replaced."""

import re
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, cast

import numpy as np

from tabiya.datasets.positions import Positions
from tabiya.errors import InputError
from tabiya.probes.networks import NetworkSubject, Probeable, as_subject
from tabiya.probes.subjects import Outputs, Subject, TorchSubject
from tabiya.training import import_torch

if TYPE_CHECKING:
    from torch import Tensor


def steerable(model: Probeable) -> TorchSubject:
    """The model's subject. Raises ``InputError`` unless its outputs can be read."""
    subject = as_subject(model)
    if getattr(subject, "read_out", None) is None:
        raise InputError(
            f"{subject.name} has no value or policy whose change could be measured. A torch module needs a "
            "read_out. For a language model, see 'tabiya belief steer', and 'tabiya probe patch' (in "
            "Python, token_subject)."
        )
    return cast(TorchSubject, subject)


def recorded(
    subject: TorchSubject, positions: Positions, layers: Sequence[str]
) -> tuple[Outputs, dict[str, "Tensor"]]:
    """The outputs, and each layer's activations in the shape that the module gives them."""
    assert subject.read_out
    activations: dict[str, Tensor] = {}

    def keep(layer: str, output: "Tensor") -> None:
        activations[layer] = output.clone()

    with import_torch("Probing").no_grad(), subject.hooked({layer: partial(keep, layer) for layer in layers}):
        return subject.read_out(subject.module(subject.module_input(positions)), positions), activations


def replaced(subject: TorchSubject, positions: Positions, layer: str, activations: "Tensor") -> Outputs:
    """The outputs when the layer has these activations, one row a position, in place of its own."""
    assert subject.read_out
    # Nothing bypasses the stem or a whole block of a residual tower, so what precedes it is run for one row.
    is_bottleneck = isinstance(subject, NetworkSubject) and re.fullmatch(r"stem|block\d+", layer)
    inputs = subject.module_input(positions[:1] if is_bottleneck else positions)
    with import_torch("Probing").no_grad(), subject.hooked({layer: lambda _: activations.clone()}):
        return subject.read_out(subject.module(inputs), positions)


def rows_of(outputs: Outputs, rows: np.ndarray) -> Outputs:
    return Outputs(*(None if part is None else part[rows] for part in outputs))  # type: ignore[arg-type]


def reads_bare_boards(subject: Subject, positions: Positions) -> bool:
    """Whether it can take in a position without its game, as a language model cannot."""
    try:
        return bool(subject.readable(Positions.from_fens([positions.fen(0)]))[0])
    except InputError:
        return False
