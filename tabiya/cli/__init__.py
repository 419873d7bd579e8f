"""The command line. Its modules import the library inside commands, so that ``--help`` is instant."""

import io
import sys
from typing import Any

import click

from tabiya.cli import (
    atlas,
    belief,
    centaur,
    experiment,
    games,
    graph,
    learn,
    lists,
    mining,
    motifs,
    networks,
    probes,
    questions,
    rewards,
    rules,
    search,
    workbench,
)
from tabiya.errors import TabiyaError
from tabiya.version import __version__

SECTIONS: dict[str, list[click.Command]] = {
    "Start here": [games.demo, workbench.workbench],
    "Games": [games.fetch, games.import_],
    "Concepts": [
        mining.nilpatterns,
        mining.mine,
        motifs.motifs,
        mining.report,
        graph.graph,
        mining.associations,
        search.find,
        search.trend,
    ],
    "Structures and plans": [atlas.atlas, atlas.route],
    "What concepts are worth": [
        learn.learn,
        questions.reconstruct,
        questions.quiz,
        experiment.experiment,
        lists.lists,
    ],
    "Rules": [rules.rules],
    "Who has the concepts": [networks.net, probes.probe, belief.belief, centaur.centaur, rewards.reward],
}


class _Tabiya(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(str(command.name), command.get_short_help_str(70)) for command in commands]
                )

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Every command passes through here, and so has its numbers checked and its outputs guarded."""
        from tabiya.cli.guard import add_guard
        from tabiya.cli.numbers import check_numbers

        name, command, arguments = super().resolve_command(ctx, args)
        if command is not None:
            check_numbers(command, arguments, ctx)
            add_guard(command)
        return name, command, arguments

    def invoke(self, ctx: click.Context) -> Any:
        from tabiya.cli.console import TerminalReporter, in_flags, remark
        from tabiya.progress import reporting

        for stream in (sys.stdin, sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="replace")
        try:
            with reporting(TerminalReporter()):
                return super().invoke(ctx)
        except TabiyaError as error:
            message = in_flags(str(error))
        except MemoryError:
            message = "there is not enough memory. Use fewer games (--limit) or moves (--move)."
        except BrokenPipeError:
            raise
        except OSError as error:
            message = f"{error.filename or 'a file'}: {error.strerror or error}."
        remark(message)
        ctx.exit(1)


@click.group(
    cls=_Tabiya,
    commands=[command for commands in SECTIONS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 110},
)
@click.version_option(__version__, prog_name="tabiya")
def main() -> None:
    """Find the concepts in chess games, and test who has them.

    GAMES is one or more PGN files (plain or compressed), folders, FEN or EPD lists, CSV files with a FEN
    column, imported corpora, or - for standard input.
    """
