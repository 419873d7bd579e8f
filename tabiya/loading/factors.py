"""A layer's factors, explained by the concepts of any file and named by the Prolog library."""

from dataclasses import replace

from tabiya.ccas.patterns import Pattern
from tabiya.datasets.filters import Plies
from tabiya.datasets.games import Games
from tabiya.datasets.sampling import sample_positions
from tabiya.files import PathLike
from tabiya.loading.concepts import pattern_names, read_concept_files
from tabiya.loading.targets import identity_of
from tabiya.probes.causes.discovery import ACTIVE, discover
from tabiya.probes.causes.factors import Discovery
from tabiya.probes.networks import Probeable


def named_factors(
    games: Games,
    subject: Probeable,
    *,
    concept_file: PathLike | None = None,
    plies: Plies | None = None,
    count: int = 4_000,
    layer: str | None = None,
    method: str = "nmf",
    factors: int | None = None,
    active: int = ACTIVE,
    per_square: bool | None = None,
    cache: PathLike | None = None,
    seed: int = 0,
) -> Discovery:
    """``discover`` on ``count`` positions sampled from the games."""
    files = read_concept_files([concept_file] if concept_file else [])
    games = games.for_concepts(files[0] if files else (), identity_of(files))
    positions = sample_positions(games, count, plies=plies, seed=seed, identity=identity_of(files))
    concepts = files[0] if files else None
    patterns = getattr(concepts, "patterns", None)  # mined patterns are matched in bulk
    found = discover(
        positions,
        subject,
        layer=layer,
        method=method,
        factors=factors,
        active=active,
        per_square=per_square,
        patterns=patterns,
        concepts=concepts if patterns is None else None,
        cache=cache,
        seed=seed,
    )
    if not found.dictionary.per_square:
        names = pattern_names(Pattern.parse(factor.pattern) for factor in found if factor.pattern)
        by_text = {str(pattern): name for pattern, name in names.items()}
        found[:] = [replace(factor, name=by_text.get(factor.pattern or "", factor.name)) for factor in found]
    return found
