"""``graph``: the concept graph."""

from pathlib import Path
from typing import Any

import click

from tabiya.cli import options
from tabiya.cli.console import emit, remark, say, wrote
from tabiya.cli.mining import naming_options
from tabiya.cli.outputs import output_option, protecting_inputs


@click.command()
@click.argument("concept_files", metavar="CONCEPTS...", nargs=-1, required=True)
@output_option(
    ".gexf",
    ".graphml",
    *options.PLOTS,
    required=True,
    multiple=True,
    help="GEXF, GraphML or a picture. May be repeated.",
)
@click.option(
    "--max-nodes", type=click.IntRange(1, 5_000), default=2_000, help="Keep the most telling, past this many."
)
@click.option(
    "--scores", multiple=True, metavar="DIR", help="Add the results of 'tabiya probe run' as columns."
)
@naming_options
@options.seed_option
@options.json_option
@protecting_inputs
def graph(
    concept_files: tuple[str, ...],
    output: tuple[Path, ...],
    rule_files: tuple[str, ...],
    no_names: bool,
    scores: tuple[str, ...],
    as_json: bool,
    **layout: Any,
) -> None:
    """Write the concept graph, laid out and coloured for Gephi.

    CONCEPTS is a file of mined concepts, rule files, or library; named concepts become nodes of their own.
    """
    from tabiya.loading.graphs import graph_of_files
    from tabiya.views.graphs import write_graph

    drawn = graph_of_files(concept_files, rule_files=rule_files, names=not no_names, **layout)
    for folder in scores:
        from tabiya.probes.results import add_scores

        remark(f"{add_scores(drawn, folder):,} concepts have scores in {folder}.")
    for path in output:
        write_graph(drawn, path)
    sizes = {
        "nodes": len(drawn),
        "edges": drawn.size(),
        "communities": len({c for _, c in drawn.nodes("community")}),
    }
    if as_json:
        emit(sizes)
    else:
        say(", ".join(f"{count:,} {name}" for name, count in sizes.items()) + ".")
    wrote(*output)
