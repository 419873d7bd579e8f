"""Checking, changing and saving the texts."""

from contextlib import suppress
from dataclasses import asdict

from tabiya.ccas.relevance import RelevanceList, list_text
from tabiya.errors import InputError, MissingDependencyError
from tabiya.workbench.documents import BUILT_IN_LISTS
from tabiya.workbench.merge import merged
from tabiya.workbench.state import Page, Reply
from tabiya.workbench.words import member_words, message_words


def check(page: Page, text: str) -> Reply:
    """The mistakes and doubts in both files, and the lists that the board can edit."""
    draft = page.draft(text)
    errors, doubts = list(draft.errors), list(draft.warnings)
    if draft.clauses or page.rule_file_text.strip():
        with suppress(MissingDependencyError):
            remarks = page.names(text).remarks
            errors += remarks.errors
            doubts += [*remarks.warnings, *remarks.replaced.values()]
    distinct = {(fault.path, fault.line, fault.column, fault.cause): fault for fault in (*errors, *doubts)}
    faults = [
        {
            "file": "lists" if fault.path == page.workbench.lists.name else "rules",
            "line": fault.line,
            "column": fault.column,
            "width": fault.width,
            "message": message_words(fault.cause),
            "error": fault in errors,
        }
        for fault in distinct.values()
    ]
    lists = [
        asdict(entry.list) | {"lines": [text.count("\n", 0, at) + 1 for at in (entry.start, entry.end)]}
        for entry in draft.written
    ]
    return {
        "faults": faults,
        "lists": lists,
        "computed": list(map(str, draft.computed)),
        "words": {name: member_words(name) for entry in draft.written for name in entry.list.members},
    }


def edit(page: Page, text: str, index: int, members: list[str]) -> Reply:
    """The new text, and its ``check``. The first member is the key; with none, the list goes."""
    edited = RelevanceList(members[0], tuple(members[1:])) if members else None
    text = page.draft(text).with_list(index, edited)
    return {"text": text} | check(page, text)


def built_in(page: Page, name: str) -> Reply:
    """The text of some of Tabiya's own lists."""
    if name not in BUILT_IN_LISTS:
        raise InputError(f"the built-in lists are {', '.join(BUILT_IN_LISTS)}.")
    return {"text": list_text(name)}


def merge(page: Page, base: str, theirs: str, mine: str) -> Reply:
    """One text with both edits of ``base``."""
    return {"text": merged(base, theirs, mine)}


def save(page: Page, text: str, stamp: str, file: str = "lists") -> Reply:
    """Write the ``"lists"`` or the ``"rules"``, unless the file has changed since it had this stamp."""
    document = {"lists": page.workbench.lists, "rules": page.workbench.rules}.get(file)
    if document is None:
        raise InputError("the workbench was started without such a file.")
    return {"stamp": document.save(text, stamp)}
