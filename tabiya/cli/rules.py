"""``rules``: named concepts, production rules and induction."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tabiya.cli import options, soundness
from tabiya.cli.console import emit, percent, remark, say, table, wrote
from tabiya.cli.options import COUNT, output_option
from tabiya.cli.selection import Selection, games_options, identity_for, rules_option, time_limit_option

if TYPE_CHECKING:
    from tabiya.loading.prolog import RuleFiles
    from tabiya.rules.conditions import PlanConditions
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
    type=click.Choice(["result", "next-move", "plan", "opening", "player", "sound"]),
    help="What to predict. With sound: when the move of --plan works, by an engine.",
)
@click.option("--plan", metavar="PLAN", help="Predict whether this is played: e5, ...b5, Nd2-c4.")
@click.option("--within", type=click.IntRange(1, 100), default=5, help="With --plan: in so many moves.")
@click.option("--whose", metavar="NAME", help="With --target player: this player against the rest.")
@click.option(
    "--classes", type=click.IntRange(2, 50), default=5, help="Tell apart so many moves, openings or players."
)
@click.option("--leaves", type=click.IntRange(2, 500), help="The most rules: 8, or 6 with --target sound.")
@click.option("--conditions", type=COUNT, help="The most conditions in a rule: 4, or 3 with --target sound.")
@click.option(
    "--depth", type=COUNT, help="With --target sound, how deep to search: 10. Otherwise as --conditions."
)
@click.option(
    "--holdout",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="The share of games kept back to score on: 0.2, or 0.3 with --target sound.",
)
@soundness.engine_options
@program_options
@click.option("--no-library", is_flag=True, help="Use only the concepts of your files.")
@click.option("--no-relations", is_flag=True, help="Add no relations of the position to the concepts.")
@output_option(
    multiple=True, help="Write the rules as Prolog; with --target sound, also as .html. May be repeated."
)
@options.seed_option
@options.identity_option
@games_options()
@options.json_option
def induce(
    selection: Selection,
    target: str | None,
    no_library: bool,
    no_relations: bool,
    output: tuple[Path, ...],
    identity: str,
    as_json: bool,
    **given: Any,
) -> None:
    """Learn short rules over concepts, and score them on held-out games.

    With --target sound, an engine judges a move wherever it is legal, and the rules say when it works:
    tabiya rules induce games.pgn --where "isolated_queens_pawn(white)" --plan d4-d5 --target sound
    """
    if not (target or given["plan"] or given["whose"]):
        raise click.UsageError("give --target, or --plan PLAN.")
    given = {name: value for name, value in given.items() if value is not None}
    given["relations"] = not (no_library or no_relations)
    if target == "sound":
        _refuse(("within", "whose", "classes", "identity"), given, "does not go with --target sound")
        found: Any = _induce_conditions(selection, not no_library, given)
    else:
        _refuse(soundness.ENGINE_OPTIONS, given, "goes with --target sound")
        if any(path.suffix.lower() in (".html", ".htm") for path in output):
            raise click.UsageError("only --target sound writes a page. Give -o a name that ends in .pl.")
        found = _induce(selection, target, not no_library, identity, given)
    for path in output:
        found.save(path)
    if as_json:
        emit(soundness.conditions_json(found) if target == "sound" else _induction_json(found))
    elif target == "sound":
        soundness.print_conditions(found)
    else:
        _print_induction(found)
    wrote(*output)


def _refuse(names: Iterable[str], given: dict[str, Any], reason: str) -> None:
    """Take these options out of ``given``. It is bad usage if one of them was typed."""
    context = click.get_current_context()
    for name in names:
        given.pop(name, None)
        if context.get_parameter_source(name) != click.core.ParameterSource.DEFAULT:
            raise click.UsageError(f"--{name.replace('_', '-')} {reason}.")


def _induce(
    selection: Selection, target: str | None, library: bool, identity: str, given: dict[str, Any]
) -> "Induction":
    from tabiya.rules import induction

    if "conditions" in given:
        given["depth"] = given.pop("conditions")
    files, has_plan = _read(given), "plan" in given
    positions = selection.positions(
        identity_for(identity, files.identity), moves=has_plan or target == "next-move"
    )
    target = target or ("plan" if has_plan else "player")
    return induction.induce(positions, target, files.concepts(library=library), **given)


def _induce_conditions(selection: Selection, library: bool, given: dict[str, Any]) -> "PlanConditions":
    from tabiya.structures.soundness import induce_conditions

    if "plan" not in given:
        raise click.UsageError("--target sound needs --plan MOVE, such as d4-d5 or ...f5.")
    if selection.where["turn"]:
        raise click.UsageError("--target sound takes no --turn. A move of Black's begins with three dots.")
    files = _read(given)
    return induce_conditions(
        selection.games(),
        concepts=files.concepts(library=library),
        move=selection.where["move"],
        ply=selection.where["ply"],
        **given,
    )


def _induction_json(found: "Induction") -> dict[str, Any]:
    from tabiya.schema import to_figures

    data = to_figures(found, without=("rules", "held_out", "concepts", "raw_attributes", "majority"))
    for prefix, score in (
        ("", found.concepts),
        ("raw_", found.raw_attributes),
        ("majority_", found.majority),
    ):
        data |= {prefix + key: value for key, value in to_figures(score).items()}
    found_rules = [
        to_figures(rule, without=["conditions"])
        | {
            "conditions": [
                {"id": test.id, "name": test.name, "holds": holds} for test, holds in rule.conditions
            ]
        }
        for rule in found.rules
    ]
    return data | {"positions": found.held_out, "rules": found_rules}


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
