"""Scores, synergy and choices, for each team in a folder of matches."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tabiya.centaur.matches import Match
from tabiya.stats import Estimate, mean_by_game, p_value


@dataclass(frozen=True)
class Gain:
    """Over another match, paired by opening and colour, with the opening as the unit."""

    estimate: Estimate
    p: float | None
    games: int


@dataclass(frozen=True)
class Standing:
    manager: str
    games: int
    wins: int
    draws: int
    losses: int
    score: float
    error: float  # the standard error
    synergy: Gain | None  # over the better member
    over_random: Gain | None
    disputes: int
    ties: int  # left to the coin
    second_share: float | None  # of the disputes that the manager decided


@dataclass(frozen=True)
class TeamStandings:
    team: tuple[str, str]
    opponent: str
    asymmetry: float | None  # between the members' scores
    rows: list[Standing]


def gain(match: Match, over: Match | None) -> Gain | None:
    theirs = {(game.id, game.fen): game.score for game in over.games} if over and over is not match else {}
    pairs = [
        (game.score - theirs[game.id, game.fen], game.fen)
        for game in match.games
        if (game.id, game.fen) in theirs
    ]
    if not pairs:
        return None
    differences, openings = zip(*pairs, strict=True)
    estimate = mean_by_game(differences, openings)
    return Gain(estimate, p_value(estimate, len(set(openings))), len(pairs))


def standing(match: Match, best: Match | None = None, random: Match | None = None) -> Standing:
    scores = match.scores
    leanings = np.array([decision[3] for game in match.games for decision in game.decisions])
    wins, draws, losses = (int((scores == value).sum()) for value in (1, 0.5, 0))
    error = float(scores.std(ddof=1) / len(scores) ** 0.5) if len(scores) > 1 else 0.0
    share = float((leanings[leanings != 0] > 0).mean()) if leanings.any() else None
    gains = gain(match, best), gain(match, random if "team" in match.settings else None)
    return Standing(
        match.name,
        len(scores),
        wins,
        draws,
        losses,
        match.score,
        error,
        *gains,
        len(leanings),
        int((leanings == 0).sum()),
        share,
    )


def _order(match: Match) -> tuple[int, int, str]:
    ranks = {"random": 1, "expert,": 2, "oracle": 4, "expert": 5}
    return (
        0 if "member" in match.settings else ranks.get(match.name.split()[0], 3),
        len(match.name),
        match.name,
    )


def team_standings(matches: Sequence[Match]) -> list[TeamStandings]:
    """The most nearly symmetric team first. Matches that belong to no team make a table of their own."""
    keys = [
        (match.settings["team"], match.settings["opponent"]) for match in matches if "team" in match.settings
    ]
    tables, used = [], list[Match]()
    for team, opponent in (key for index, key in enumerate(keys) if key not in keys[:index]):
        checksums = [checksum for _, checksum in team]
        own = [
            match
            for match in matches
            if match.settings["opponent"] == opponent
            and match.settings.get("team", team) == team
            and match.settings.get("member", checksums[0]) in checksums
        ]
        tables.append(_table((team[0][0], team[1][0]), own))
        used += own
    rest = [match for match in matches if match not in used]
    tables += [
        _table(("", ""), [match for match in rest if _opponent(match) == name])
        for name in dict.fromkeys(map(_opponent, rest))
    ]
    return sorted(tables, key=lambda table: 9 if table.asymmetry is None else table.asymmetry)


def _opponent(match: Match) -> str:
    own = match.settings["opponent"]
    return f"{own['engine']} at depth {own['depth']}" + "".join(
        f", {name}={value}" for name, value in own["options"].items()
    )


def _table(team: tuple[str, str], matches: list[Match]) -> TeamStandings:
    members = sorted(
        (match for match in matches if "member" in match.settings), key=lambda match: match.score
    )
    best = members[-1] if len(members) == 2 and team[0] else None
    random = next((match for match in matches if match.name == "random"), None)
    rows = [standing(match, best, random) for match in sorted(matches, key=_order)]
    return TeamStandings(team, _opponent(matches[0]), best and best.score - members[0].score, rows)  # type: ignore[arg-type]
