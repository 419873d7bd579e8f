"""Which reader a file of relevance lists needs: plain facts need no Prolog, and clauses do."""

from tabiya.ccas.list_reader import ListFile, parse_lists
from tabiya.ccas.relevance import RelevanceLists, list_text
from tabiya.errors import MissingDependencyError
from tabiya.files import PathLike
from tabiya.rules.computed_lists import computed_lists


def check_list_text(text: str, path: PathLike) -> ListFile:
    """Every list, mistake and doubt in the text of a list file; ``path`` names it in messages.

    Mistakes are returned, not raised. Text with clauses raises ``MissingDependencyError`` without SWI-Prolog.
    """
    file = parse_lists(text, str(path))
    try:
        return computed_lists(text, path) if file.has_clauses else file
    except MissingDependencyError as error:
        raise MissingDependencyError(f"{path} holds clauses, so {error}") from error


def check_lists(path: PathLike) -> ListFile:
    """``check_list_text`` for a file, or for a built-in name."""
    return check_list_text(list_text(path), path)


def read_lists(path: PathLike) -> RelevanceLists:
    """A list file, or a built-in name such as ``"paper"``. Raises ``InputError`` at its first mistake."""
    return RelevanceLists.of_file(check_lists(path))
