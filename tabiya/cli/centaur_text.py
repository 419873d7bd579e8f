"""What the ``centaur`` commands print."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from tabiya.cli.console import emit, percent, say, table

if TYPE_CHECKING:
    from tabiya.centaur.explanation import TeamExplanation
    from tabiya.centaur.manager_rules import ManagerRules
    from tabiya.centaur.matches import Match
    from tabiya.centaur.standings import TeamStandings


def show_standings(tables: list["TeamStandings"], last: "Match", as_json: bool) -> None:
    """The JSON's top-level keys are those of the ``last`` match."""
    from tabiya.centaur.standings import standing

    if as_json:
        emit(asdict(standing(last)) | {"teams": list(map(asdict, tables))})
        return
    for standings in tables:
        say(f"\n{' + '.join(filter(None, standings.team)) or 'Alone'}, against {standings.opponent}\n")
        rows = (
            (
                row.manager,
                row.sees,
                row.games,
                f"{row.score:.3f} ± {row.error:.3f}",
                row.synergy and f"{row.synergy.estimate:+.3f}",
                row.over_random and f"{row.over_random.estimate:+.3f}",
                percent(row.second_share, 0),
            )
            for row in standings.rows
        )
        table(["manager", "sees", ">games", "score", "synergy", "over random", ">chose second"], rows)


def print_explanation(explanation: "TeamExplanation") -> None:
    say(
        f"{explanation.decisions:,} disagreements. Above 0 favours {explanation.team[1]}; "
        "White stands for the team.\n"
    )
    rows = (
        (row.concept, f"{row.decisions:,}", f"{row.advantage.mean:+.4f}", f"{row.q_value:.2g}")
        for row in explanation.concepts[:10]
    )
    table(["concept", ">decisions", ">advantage", ">q"], rows)
    say("\nThe concept manager, which sees the position only:\n  " + "\n  ".join(explanation.rules))
    if explanation.retold:
        say(f"\nThe manager, retold ({percent(explanation.retold.agreement.mean, 0)} of its choices):")
        say("  " + "\n  ".join(explanation.retold.rules))


def print_rules(found: "ManagerRules") -> None:
    sees = "the position only" if found.position_only else "the position and the two proposed moves"
    say(f"Rules for {' and '.join(found.team)} that see {sees}. The first that holds decides.")
    say(
        f"Figures are from {found.held_out:,} held-out disputes, of {found.disputes:,}. "
        "A gain is over a coin, in expected points a dispute. White stands for the team.\n"
    )
    rows = (
        (
            number,
            rule.text,
            f"{rule.disputes:,}",
            rule.gain and f"{rule.gain.mean:+.3f}",
            percent(rule.second_share, 0),
        )
        for number, rule in enumerate(found.rules, 1)
    )
    if found.rules:
        table([">", "rule", ">decides", ">gain", f">chooses {found.team[1]}"], rows)
    else:
        say("No rule was clearly better than a coin. More --games may find some.")
    say("")
    table(["manager", "gain"], ((name, f"{gain:+.4f}") for name, gain in found.gains.items()))
    say("")
    for strength in found.strengths:
        say(str(strength))
    if not found.strengths:
        say("Neither member is clearly the better in any kind of position or of move.")
