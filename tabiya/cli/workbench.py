"""``workbench``."""

from dataclasses import replace
from pathlib import Path

import click

from tabiya.cli import options
from tabiya.cli.console import remark, say
from tabiya.cli.selection import Selection, games_options


@click.command()
@click.option(
    "--lists",
    "list_file",
    default="paper",
    metavar="FILE",
    help="The file to edit; it is made if it is new. Or paper, or general.",
)
@click.option(
    "--rules",
    "rule_file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Keep named concepts here, not in the list file.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    show_default="any free one",
    help="On this machine alone.",
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@options.identity_option
@games_options(required=False)
def workbench(
    selection: Selection, list_file: str, rule_file: Path | None, port: int, no_browser: bool, identity: str
) -> None:
    """Write relevance lists on a board, in your browser."""
    import webbrowser

    from tabiya.datasets.sample import SAMPLE_PATH
    from tabiya.workbench.documents import Document
    from tabiya.workbench.server import open_server
    from tabiya.workbench.state import WorkbenchState

    lists = Document.of_lists(list_file)
    positions = replace(selection, sources=selection.sources or (str(SAMPLE_PATH),)).positions(identity)
    server = open_server(WorkbenchState(positions, lists, Document(rule_file) if rule_file else None), port)
    address = f"http://127.0.0.1:{server.port}/"
    say(address)
    remark("The workbench is open at that address. Press Ctrl-C to stop it.")
    if not no_browser:
        webbrowser.open(address)
    server.serve_forever()
