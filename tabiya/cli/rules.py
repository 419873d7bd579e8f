"""``rules``: named concepts, production rules and induction."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tabiya.cli import options
from tabiya.cli.console import emit, percent, remark, say, table, wrote
from tabiya.cli.options import COUNT, output_option
from tabiya.cli.selection import Selection, games_options, identity_for, rules_option, time_limit_option

if TYPE_CHECKING:
    from tabiya.loading.prolog import RuleFiles
    from tabiya.rules.induction import Induction
    from tabiya.rules.named import NamedConcept

program_options = options.together(
    rules_option,
    click.option(
        "--concepts", "concept_files", multiple=True, metavar="FILE", help="Saved concepts, or more rules."
    ),
    time_limit_option,
)


def _read(given: dict[str, Any]) -> "RuleFiles":
    """Take ``program_options`` out of ``given``, and read their files."""
    from tabiya.loading.prolog import read_rule_files

    return read_rule_files(
        given.pop("rule_files"), given.pop("concept_files"), time_limit=given.pop("time_limit")
    )


@click.group()
def rules() -> None:
    """Name concepts and write rules in Prolog; induce rules from games."""


@rules.command("list")
@program_options
@click.option("--own", "files_only", is_flag=True, help="Leave out the library.")
@options.json_option
def list_(files_only: bool, as_json: bool, **given: Any) -> None:
    """Show the named concepts, and what each implies."""
    read = _read(given).rules
    concepts = read.own_concepts if files_only else read.concepts
    if as_json:
        entries = [
            concept.to_json() | {"implies": sorted(read.implications[concept.id])} for concept in concepts
        ]
        emit({"concepts": entries})
    else:
        table(["concept", "meaning", "implies"], _concept_rows(concepts))


def _concept_rows(concepts: list["NamedConcept"]) -> Iterator[tuple[str, str, str]]:
    """A clause for both colours makes one row, with Side and Other for the colours."""
    by_clause: dict[tuple[str, int], list[NamedConcept]] = {}
    for concept in concepts:
        by_clause.setdefault((concept.definition.source.name, concept.definition.offset), []).append(concept)
    for first, *twins in by_clause.values():
        ids = [first.id, *sorted(first.family.implications[first.id])]
        if twins:
            ids = [id_.replace("(white)", "(Side)").replace("(black)", "(Other)") for id_ in ids]
        yield ids[0], first.description, ", ".join(ids[1:])


@rules.command()
@click.argument("files", nargs=-1, required=True)
@click.option(
    "--concepts", "concept_files", multiple=True, metavar="FILE", help="Mined concepts that they use."
)
@options.json_option
def check(files: tuple[str, ...], concept_files: tuple[str, ...], as_json: bool) -> None:
    """Report every mistake in rule files, with its line and column."""
    from tabiya.ccas.concepts import read_concepts
    from tabiya.rules.named import check_rules

    found = check_rules(*files, mined=map(read_concepts, concept_files))
    for fault in (*found.errors[:50], *found.warnings[:50]):
        remark(str(fault))
    if as_json:
        emit({"ok": not found.errors, **options.faults_json(found)})
    elif not found.errors:
        say(f"{', '.join(files)}: no mistakes.")
    if found.errors:
        raise SystemExit(1)


@rules.command()
@click.option("--goal", required=True, help="A Prolog goal about the position P.")
@program_options
@click.option("--show", type=click.IntRange(min=0), default=10, help="How many matches to print.")
@output_option(".csv", help="Write every match as a table.")
@options.identity_option
@games_options()
@options.json_option
def query(
    selection: Selection,
    goal: str,
    show: int,
    output: Path | None,
    identity: str,
    as_json: bool,
    **given: Any,
) -> None:
    """Count the positions in which a goal succeeds."""
    from tabiya.files import write_csv

    files = _read(given)
    positions = selection.positions(
        identity_for(identity, files.identity), moves=files.rules.needs_moves(goal)
    )
    found = files.rules.query(goal, positions, shown=len(positions) if output else show)
    rows = found.rows()
    if output:
        import pandas as pd

        write_csv(output, pd.DataFrame(rows, columns=None if rows else ["game", "ply", "fen"]))
    if as_json:
        games = positions[found.mask].game_count
        emit({"positions": len(positions), "matches": found.count, "games": games, "examples": rows[:show]})
    else:
        say(
            f"{found.count:,} of {len(positions):,} positions match "
            f"({percent(found.count / len(positions))})."
        )
        if names := list(dict.fromkeys(name for row in rows[:show] for name in row)):
            say()
            table(names, ([row.get(name) for name in names] for row in rows[:show]))
    wrote(output)


@rules.command()
@click.option("--fen", required=True, help="The position.")
@program_options
@click.option(
    "--proofs", is_flag=True, help="Show the goals behind every concept, not only behind the rules."
)
@options.json_option
def explain(fen: str, proofs: bool, as_json: bool, **given: Any) -> None:
    """Show the concepts that hold in a position, the rules that fire, and why."""
    from tabiya.rules import explanations
    from tabiya.schema import to_plain
    from tabiya.views.boards import board_text

    found = explanations.explain(_read(given).rules, fen)
    if as_json:
        concepts = [concept.to_json() | {"why": to_plain(why)} for concept, why in found.concepts]
        emit({"fen": found.board.fen(), "concepts": concepts, "rules": to_plain(found.firings)})
        return
    say(f"{board_text(found.board.piece_map())}\n")
    if proofs:
        say("\n".join(line for _, why in found.concepts for line in why.lines()))
    else:
        table(
            ["concept", "squares", "meaning"],
            ((concept.name, " ".join(why.squares), concept.description) for concept, why in found.concepts),
        )
    for firing in found.firings:
        advice = f"{firing.side.title()}: {firing.advice}" if firing.side else firing.advice
        say(f"\n{advice}\n  Rule {firing.rule}, because:")
        say("\n".join(line for reason in firing.reasons for line in reason.lines(2)))
    if not found.firings:
        say("\nNo rule fires.")


@rules.command()
@click.option(
    "--target",
    type=click.Choice(["result", "next-move", "plan", "opening", "player"]),
    help="What to predict.",
)
@click.option("--plan", metavar="PLAN", help="Predict whether this is played: e5, ...b5, Nd2-c4.")
@click.option("--within", type=click.IntRange(1, 100), default=5, help="With --plan: in so many moves.")
@click.option("--whose", metavar="NAME", help="With --target player: this player against the rest.")
@click.option(
    "--classes", type=click.IntRange(2, 50), default=5, help="Tell apart so many moves, openings or players."
)
@click.option("--leaves", type=click.IntRange(2, 500), default=8, help="The most rules.")
@click.option("--depth", type=COUNT, default=4, help="The most conditions in a rule.")
@options.holdout_option
@program_options
@click.option("--no-library", is_flag=True, help="Use only the concepts of your files.")
@click.option("--no-relations", is_flag=True, help="Add no relations to the concepts.")
@output_option(help="Write the rules as Prolog.")
@options.seed_option
@options.identity_option
@games_options()
@options.json_option
def induce(
    selection: Selection,
    target: str | None,
    no_library: bool,
    no_relations: bool,
    output: Path | None,
    identity: str,
    as_json: bool,
    **given: Any,
) -> None:
    """Learn short rules over concepts, and score them on held-out games."""
    from tabiya.rules import induction

    if not (target or given["plan"] or given["whose"]):
        raise click.UsageError("give --target, or --plan PLAN.")
    files = _read(given)
    found = induction.induce(
        selection.positions(
            identity_for(identity, files.identity), moves=bool(given["plan"]) or target == "next-move"
        ),
        target or ("plan" if given["plan"] else "player"),
        files.concepts(library=not no_library),
        relations=not (no_library or no_relations),
        **given,
    )
    if output:
        found.save(output)
    if as_json:
        emit(_induction_json(found))
    else:
        _print_induction(found)
    wrote(output)


def _induction_json(found: "Induction") -> dict[str, Any]:
    from tabiya.schema import estimate_keys

    data = {
        "question": found.question,
        "learned": found.learned,
        "positions": found.held_out,
        "seed": found.seed,
    }
    for prefix, score in (
        ("", found.concepts),
        ("raw_", found.raw_attributes),
        ("majority_", found.majority),
    ):
        data |= estimate_keys(f"{prefix}accuracy", score.accuracy) | estimate_keys(
            f"{prefix}bits", score.bits
        )
    found_rules = [
        vars(rule)
        | {
            "conditions": [
                {"id": concept.id, "name": concept.name, "holds": holds} for concept, holds in rule.conditions
            ]
        }
        for rule in found.rules
    ]
    return data | estimate_keys("bits_saved", found.bits_saved) | {"rules": found_rules}


def _print_induction(found: "Induction") -> None:
    def shares(by_class: dict[str, float]) -> str:
        if set(by_class) <= {"yes", "no"}:
            return f"yes {by_class.get('yes', 0):.0%}" if by_class else ""
        return ", ".join(f"{label} {share:.0%}" for label, share in list(by_class.items())[:3])

    say(f"Rules for {found.question}, from {found.learned:,} positions.\n")
    rows = sorted(found.rules, key=lambda rule: -rule.shares.get("yes", 0))
    table(
        ["if", ">positions", "then", "held out"],
        ((rule, f"{rule.count:,}", shares(rule.shares), shares(rule.held_out_shares)) for rule in rows),
    )
    say()
    scores = {
        "these rules": found.concepts,
        "a tree on raw attributes": found.raw_attributes,
        "the majority guess": found.majority,
    }
    table(
        [f"on {found.held_out:,} held-out positions", "accuracy", "bits of surprise"],
        ((name, f"{score.accuracy:.1%}", f"{score.bits:.3f}") for name, score in scores.items()),
    )
    say(f"\nThe concepts save {found.bits_saved:.3f} bits over raw attributes.")


@rules.command()
@output_option(required=True, help="The Prolog file to write.")
@click.option(
    "--lists", "list_file", metavar="FILE", help="By default, those of the concepts, or the paper's."
)
@program_options
@click.option("--no-library", is_flag=True, help="Leave out named concepts; this needs no Prolog.")
@options.support_option(help="For the nilpatterns.")
@options.identity_option
@games_options()
@options.json_option
def export(
    selection: Selection,
    output: Path,
    list_file: str | None,
    no_library: bool,
    min_support: str,
    identity: str,
    as_json: bool,
    **given: Any,
) -> None:
    """Write instances, nilpatterns and concepts for plain swipl."""
    from tabiya.ccas.concepts import read_concepts
    from tabiya.loading.prolog import read_lists
    from tabiya.rules.export import export_prolog

    if no_library and given["rule_files"]:
        raise click.UsageError("--rules needs the library.")
    files = None if no_library else _read(given)
    saved = files.saved if files else list(map(read_concepts, given["concept_files"]))
    if len(saved) > 1:
        raise click.UsageError("give one file of mined concepts.")
    concepts = saved[0] if saved else None
    positions = selection.positions(
        identity_for(identity, concepts.identity if concepts else None), concepts or ()
    )
    export_prolog(
        positions,
        output,
        concepts=concepts,
        lists=read_lists(list_file or "paper") if list_file or not saved else None,
        rules=files.rules if files else None,
        min_support=min_support,
    )
    if as_json:
        emit({"positions": len(positions), "concepts": len(concepts or ()), "file": str(output)})
    wrote(output)
