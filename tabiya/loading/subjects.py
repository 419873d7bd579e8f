"""Which loader a network needs, and which targets a ``--targets`` value stands for."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tabiya.belief_maps.subject import is_language_model, language_subject
from tabiya.ccas.concepts import Concepts
from tabiya.centaur import models as managers
from tabiya.concepts.protocol import Concept
from tabiya.datasets.filters import Plies
from tabiya.datasets.games import Games
from tabiya.datasets.positions import Positions
from tabiya.datasets.sampling import sample_positions
from tabiya.engines.leela import load_network
from tabiya.engines.uci import EngineSpec
from tabiya.errors import InputError, clipped, suggestion
from tabiya.files import PathLike
from tabiya.loading import concepts as api
from tabiya.probes import targets as kinds
from tabiya.probes.networks import network_subject
from tabiya.probes.probing import warn_of_turned_columns
from tabiya.probes.subjects import Subject
from tabiya.probes.tables import read_table
from tabiya.rewards import models as rewards
from tabiya.stored import is_stored, read_stored

BUILT_IN = ("basic", "stockfish")
_LOADERS: dict[str, Any] = {managers.KIND: managers.load_manager, rewards.KIND: rewards.load_reward}
_KINDS = {managers.KIND: managers.VERSION, rewards.KIND: rewards.VERSION}


def load_subject(name: PathLike, *, fill: str = "fen_only") -> Subject:
    """An lc0 network or Maia's name, or a model that Tabiya trained."""
    if Path(name).is_dir():
        if not is_language_model(name):
            raise InputError(
                "is a folder that holds no GPT-2. Give a 'belief' folder, or a network's file.", path=name
            )
        return language_subject(name)
    if Path(name).is_file() and is_stored(name):
        kind = read_stored(name, what="a network that can be probed", versions=_KINDS)[0]["kind"]
        return _LOADERS[kind](name).subject()
    return network_subject(load_network(name, fill=fill))


@dataclass(frozen=True, eq=False)
class Labelled:
    positions: Positions
    targets: list[kinds.Target]
    games: np.ndarray
    made: dict[str, Any] = field(default_factory=dict)


def _is_concept_file(source: str) -> bool:
    return api.is_rule_file(source) or Path(source).suffix.lower() == ".json"


def labelled_positions(
    games: Games,
    sources: Sequence[str],
    *,
    concepts: Sequence[Concept] = (),
    view: str = "mover",
    plies: Plies | None = None,
    count: int = 4_000,
    top: int | None = None,
    only: Sequence[str] = (),
    table_view: str = "mover",
    as_is: Collection[str] = (),
    phase: str = "mg",
    engine: EngineSpec | None = None,
    seed: int = 0,
) -> Labelled:
    """Positions with the targets of each source: basic, stockfish, library, a concept or rule file, a table.

    A table decides the positions; otherwise ``count`` are sampled. Targets are turned into ``view``.
    """
    tables = [source for source in sources if source not in BUILT_IN and not _is_concept_file(source)]
    for source in (source for source in tables if not Path(source).exists()):
        hint = (
            suggestion(source, (*BUILT_IN, "library"))
            or " Give basic, stockfish, library, concepts or a table."
        )
        raise InputError(f"no such file.{hint}", path=source)
    if len(tables) > 1:
        raise InputError("give one table of targets. Join the columns of several into one.")
    files = api.read_concept_files([source for source in sources if _is_concept_file(source)])
    identity = next((own.identity for own in files if isinstance(own, Concepts)), "diagram")
    targets, made = [], dict[str, Any](targets=[Path(source).name for source in sources])
    if tables:
        is_games = (
            len(games.sources) == 1
            and Path(games.sources[0]).exists()
            and Path(games.sources[0]).samefile(tables[0])
        )
        table = read_table(games) if is_games else read_table(tables[0]).joined(games, plies, identity)
        positions, groups = table.positions, table.games
        targets = table.targets(view=table_view, wanted=view, as_is=as_is)
        warn_of_turned_columns(positions, targets, groups, view)
    else:
        positions = sample_positions(games, count, plies=plies, seed=seed, identity=identity)
        groups = positions.game
    if "basic" in sources:
        targets += kinds.basic_targets(positions, view)
    if "stockfish" in sources:
        terms, made["engine"] = kinds.stockfish_targets(positions, view, phase=phase, engine=engine)
        targets += terms
    mined = [
        api.named_if_possible(own.top(top) if top and not only else own) if isinstance(own, Concepts) else own
        for own in files
    ]
    chosen = [*concepts, *(one for own in mined for one in own)]
    wanted = {name.casefold() for name in only}
    named = {key.casefold(): one for one in chosen for key in (one.id, one.name)}
    known = [*named, *(target.name.casefold() for target in targets)]
    for name in wanted.difference(known):
        raise InputError(f"no target is named '{clipped(name)}'.{suggestion(name, known)}")
    if only:
        targets = [target for target in targets if target.name.casefold() in wanted]
        chosen = [*concepts, *(named[name] for name in sorted(wanted) if name in named)]
    return Labelled(positions, targets + kinds.concept_targets(chosen, positions, view), groups, made)
