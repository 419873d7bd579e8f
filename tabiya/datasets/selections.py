"""``read_games``: from the names of files, and tests of their tags, to a selection of games."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace

from tabiya.datasets.filters import GameFilter, Span
from tabiya.datasets.games import Games
from tabiya.datasets.readers.sources import ShardReader, find_sources
from tabiya.errors import InputError
from tabiya.files import PathLike

LIMITED_SHARD_BYTES = 1 << 20  # with a limit, read little beyond it


def read_games(
    *sources: PathLike | Iterable[PathLike],
    eco: str | None = None,
    player: str | None = None,
    player_colour: str | None = None,
    player_as: str | None = None,
    pool_players: bool = False,
    years: Span | None = None,
    min_elo: int | None = None,
    result: str | None = None,
    event: str | None = None,
    speed: str | None = None,
    tag: str | Iterable[str] | Mapping[str, str] | None = None,
    limit: int | None = None,
    keep_repeats: bool = False,
    rows: str | None = None,
    strict: bool = False,
    encoding: str | None = None,
    allow_truncated: bool = False,
) -> Games:
    """Select games. Nothing is read until the selection is used.

    A game that lacks a tag fails the test on it. A bad game is skipped with a ``TabiyaWarning``.

    Args:
        sources: PGN files, archives, folders, FEN lists, tables, workbooks, corpora, or ``"-"``.
        eco: Codes or ranges, such as ``"A60-A79,E97"``. A game with no ECO tag is judged by its moves.
        player: Whole words of a name. Positions are turned, so that White in a concept means the player.
        player_colour: Only the player's games with ``"white"`` or ``"black"``. None is then turned.
        player_as: The colour that turning gives the player: ``"white"``, ``"black"``, or as ``"played"``.
        pool_players: Take all whose names match as one. Otherwise several raise ``InputError``.
        years: A year, or a range such as ``"1990-2010"``.
        min_elo: The least rating of both players.
        result: ``"1-0"``, ``"0-1"`` or ``"draw"``; with a player, also ``"win"`` or ``"loss"``.
        event: Whole words of the event's name.
        speed: By the time control: ``"blitz"``, say, or ``"rapid,classical"``.
        tag: Whole words of any tags, as in ``["Themes=fork"]``. All must hold.
        limit: Stop after so many games.
        keep_repeats: Keep a game that comes again. Statistics otherwise drop it.
        rows: Whether a table with both FENs and moves is ``"games"`` or ``"positions"``, for every job.
        strict: Raise ``InputError`` at a bad game.
        encoding: The files' code page. By default it is guessed.
        allow_truncated: Read a broken archive up to the break.

    Returns:
        The selection, whose ``report`` tells what became of the games in its latest reading.

    Example:
        tabiya.write_text("games.pgn", "1. e4 e5 2. Qh5 Nc6 3. Bc4 Nf6 4. Qxf7# 1-0")
        print(tabiya.read_games("games.pgn", result="1-0").positions(move=3).fen(0))
    """
    groups = ([source] if isinstance(source, str | os.PathLike) else source for source in sources)
    names = [os.fspath(name) for group in groups for name in group]
    if not names:
        raise InputError("no games were given. Name a PGN file, a folder or a corpus.")
    if limit is not None and limit < 1:
        raise InputError(f"`limit` must be at least 1, not {limit}.")
    if isinstance(tag, Mapping):
        tag = [f"{name}={value}" for name, value in tag.items()]
    keep = GameFilter(
        eco=eco,
        player=player,
        player_colour=player_colour,
        player_as=player_as,
        pool_players=pool_players or None,
        years=years,
        min_elo=min_elo,
        result=result,
        event=event,
        speed=speed,
        tag=(tag,) if isinstance(tag, str) else tuple(tag or ()) or None,
    )
    reader = ShardReader(encoding=encoding, allow_truncated=allow_truncated, rows=rows)
    if limit is not None and limit < 10_000:
        reader = replace(reader, shard_bytes=LIMITED_SHARD_BYTES)
    return Games(tuple(find_sources(names)), keep, limit, strict, reader, keep_repeats=keep_repeats)
