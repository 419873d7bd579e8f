"""How often a language model's first attempt at the next move of a real game is legal."""

import random
from collections.abc import Sequence

import numpy as np

from tabiya.belief_maps.language_model import is_large
from tabiya.belief_maps.narration import Narrative
from tabiya.belief_maps.results import LegalShare
from tabiya.belief_maps.settings import GAME_MOVES, check_numbers
from tabiya.datasets.games import Games
from tabiya.datasets.learned_games import leave_out_learned
from tabiya.datasets.table import GameTable
from tabiya.errors import EmptySelectionError
from tabiya.language.decoding import Draft, Writing, write_together
from tabiya.language.frequencies import frequency_baselines
from tabiya.language.game_tables import whole_table
from tabiya.language.notations import BoardChanges, English
from tabiya.language.player import LanguageModel
from tabiya.language.playing import batch_size, check_moves, check_room, draw_attempt
from tabiya.language.results import FirstAttempts, LegalityResult
from tabiya.language.spelling import squeezed
from tabiya.progress import notice, task
from tabiya.stats import mixed, share_by_game


def games_to_continue(
    model: LanguageModel, games: GameTable, count: int | None, moves: int, seed: int
) -> GameTable:
    """A random part of the games, with about ``count`` positions in their first ``moves`` moves."""
    rows = np.argsort(mixed(games.fingerprints, seed), kind="stable")
    positions = np.minimum(games.lengths[rows], 2 * moves).cumsum()
    wanted = count or (600 if is_large(model.module) else 18_000)
    return games.take(rows[: positions.searchsorted(wanted) + 1])


def _continue(
    model: LanguageModel, games: GameTable, narratives: Sequence[Narrative], seed: int
) -> list[list[tuple[int, bool, bool]]]:
    """For each move of each game: its number, and whether the model's attempt is legal, and exact."""
    spelt = [model.speller.game(narrative) for narrative in narratives]
    spell = model.speller.notation.spell

    def attempts(row: int, draft: Draft) -> Writing[list[tuple[int, bool, bool]]]:
        board, rng, outcomes = games.start(row), random.Random(f"{seed} {games.fingerprints[row]}"), []
        for move, tokens in zip(games.moves(row), spelt[row][1], strict=False):
            check_room(model, len(draft) + len(tokens), board)
            tried, text = yield from draw_attempt(model, board, draft, rng)
            is_exact = tried is not None and squeezed(spell(board, tried)).startswith(squeezed(text))
            outcomes.append((board.fullmove_number, tried is not None, is_exact))
            yield from draft.keep(tokens)
            board.push(move)
        return outcomes

    openings = [opening for opening, _ in spelt]
    return write_together(model.module, openings, attempts, primer=model.speller.primer)


def _share(values: Sequence[float] | np.ndarray, games: np.ndarray) -> LegalShare:
    estimate = share_by_game(values, games)
    return LegalShare(estimate.mean, estimate.interval)


def first_attempts(model: LanguageModel, games: GameTable, moves: int, seed: int) -> FirstAttempts:
    """One attempt at every half-move of these games' first ``moves`` moves."""
    by_game = []
    with task("Continuing real games", len(games), "games") as advance:
        for start in range(0, len(games), batch_size(model)):
            batch = games.take(np.arange(len(games))[start : start + batch_size(model)])
            narratives = list(model.speller.notation.write(batch, np.full(len(batch), 2 * moves)))
            by_game += _continue(model, batch, narratives, seed)
            advance(len(batch))
    game = np.repeat(np.arange(len(games)), list(map(len, by_game)))
    numbers, legal, exact = np.concatenate(by_game).T
    return FirstAttempts(
        games=len(games),
        positions=len(game),
        legal=_share(legal, game),
        exact=None if isinstance(model.speller.notation, English) else _share(exact, game),
        by_move=[float(legal[numbers == number].mean()) for number in np.unique(numbers)],
    )


def legal_share(
    model: LanguageModel,
    games: Games | GameTable,
    *,
    continued: int | None = None,
    moves: int = GAME_MOVES,
    seen: bool = False,
    seed: int = 0,
) -> LegalityResult:
    """How often a model's first attempt is legal in the first ``moves`` moves of games that it has not seen.

    The games that Tabiya trained it on are left out, unless ``seen``. It continues about ``continued``
    positions from half of the rest: by default 18,000, or 600 for a large model. The baselines are tables of
    move frequencies, counted in the other half. Raises ``EmptySelectionError`` without two such games from
    the usual start.
    """
    check_numbers(continued=continued, moves=moves, seed=seed)
    check_moves(model, moves)
    table = whole_table(games)
    table = table.take(np.flatnonzero(BoardChanges().can_write(table) & (table.lengths > 0)))
    if hasattr(model.module.config, "tabiya") and not (seen or len(model.seen)):
        notice(f"{model.name} has no record of the games that it learned from, so none can be left out.")
    if not seen:
        is_new = leave_out_learned(table, np.arange(len(table)), model.seen)
        table = table.take(np.flatnonzero(is_new))
    if len(table) < 2:
        raise EmptySelectionError("it takes two unseen games with moves from the usual start.")
    halves = np.array_split(np.random.default_rng(seed).permutation(len(table)), 2)
    tested, counted = (
        games_to_continue(model, table.take(halves[0]), continued, moves, seed),
        table.take(halves[1]),
    )
    return LegalityResult(
        first_attempts(model, tested, moves, seed), frequency_baselines(counted, tested, moves)
    )
