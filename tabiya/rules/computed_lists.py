"""Relevance lists that clauses compute."""

from tabiya.ccas.list_reader import ListFile
from tabiya.ccas.relevance import RelevanceList
from tabiya.errors import InputError, clipped
from tabiya.files import PathLike
from tabiya.rules.named import Rules
from tabiya.rules.program import DEFAULT_SECONDS
from tabiya.rules.sources import Source


def computed_lists(text: str, path: PathLike) -> ListFile:
    """Every solution of ``rel/2`` in a file, with the file's mistakes."""
    loaded = Rules.unchecked([Source(str(path), text)], (), DEFAULT_SECONDS).program.load()
    file = ListFile(
        errors=list(loaded.remarks.errors), warnings=list(loaded.remarks.warnings), has_clauses=True
    )
    for key, attributes in loaded.lists:
        try:
            if not isinstance(attributes, list):
                raise InputError(f"'{clipped(attributes)}' is not a list. Write it as [bkR,bkB].")
            found = RelevanceList(key, tuple(attributes))
        except InputError as error:
            cause = f"in a list of {clipped(key)}: {error.cause}"
            word = next((word for word in (key, *attributes) if f"'{word}'" in error.cause), "rel")
            file.errors.append(Source(str(path), text).fault(cause, 0, None, word))
        else:
            if (found.key, found.attributes, "") not in file.facts:
                file.facts.append((found.key, found.attributes, ""))
    if not file.facts and not file.errors:
        file.errors.append(InputError("holds no list: rel(Key, List) has no solution.", path=path))
    return file
