"""``graph``: the concept graph."""

from pathlib import Path

import click

from tabiya.cli import options
from tabiya.cli.console import emit, remark, say, wrote
from tabiya.cli.mining import naming_options
from tabiya.cli.options import output_option

DATA_FILES = (".gexf", ".graphml")


@click.command()
@click.argument("concept_files", metavar="CONCEPTS...", nargs=-1, required=True)
@output_option(
    *DATA_FILES,
    ".html",
    *options.PLOTS,
    required=True,
    multiple=True,
    help="GEXF, GraphML, a page (.html) or a picture. May be repeated.",
)
@click.option(
    "--top", type=click.IntRange(1, 60), default=36, help="How many concepts a picture or a page shows."
)
@click.option("--all", "everything", is_flag=True, help="Show every concept in a picture or a page.")
@click.option(
    "--max-nodes", type=click.IntRange(1, 5_000), default=2_000, help="Keep the most telling, past this many."
)
@click.option(
    "--scores", multiple=True, metavar="DIR", help="Add the results of 'tabiya probe run' as columns."
)
@naming_options
@options.seed_option
@options.json_option
def graph(
    concept_files: tuple[str, ...],
    output: tuple[Path, ...],
    top: int,
    everything: bool,
    max_nodes: int,
    scores: tuple[str, ...],
    rule_files: tuple[str, ...],
    no_names: bool,
    seed: int,
    as_json: bool,
) -> None:
    """Draw the concept graph, or write it laid out and coloured for Gephi.

    CONCEPTS is a file of mined concepts, rule files, or library; named concepts become nodes of their own.
    A picture or a page shows a few dozen distinct concepts, yours first. GEXF and GraphML hold them all.
    """
    from tabiya.loading.graphs import GraphedFiles
    from tabiya.views.graphs import write_graph

    files = GraphedFiles.read(concept_files, rule_files=rule_files, names=not no_names)
    pictures = [] if everything else [path for path in output if path.suffix.lower() not in DATA_FILES]
    overview = files.overview(count=min(top, max_nodes), seed=seed) if pictures else None
    if overview is None or len(pictures) < len(output) or scores or as_json:
        whole = files.whole(seed=seed, max_nodes=max_nodes)
    else:
        whole = overview  # laying out every concept is slow
    for folder in scores:
        from tabiya.probes.folder import add_scores

        remark(f"{add_scores(whole, folder):,} concepts have scores in {folder}.")
    for path in output:
        write_graph(overview if path in pictures else whole, path)
    sizes = {
        "nodes": len(whole),
        "edges": whole.size(),
        "communities": len({community for _, community in whole.nodes("community")}),
    }
    if as_json:
        emit(sizes | {"shown": len(whole if overview is None else overview)})
    elif whole is not overview:
        say(", ".join(f"{count:,} {name}" for name, count in sizes.items()) + ".")
    if overview is not None and not as_json:
        say(f"{len(overview)} distinct concepts are drawn. --all draws every one.")
    wrote(*output)
