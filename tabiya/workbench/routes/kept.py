"""The work that is kept on disk as it is done, so that it outlasts the page and the server."""

from tabiya.errors import InputError
from tabiya.workbench.state import Page, Reply
from tabiya.workbench.store import Store

WORK = ("lists", "rules", "examples", "guess", "quiz")  # of these, no version goes unless it is replaced
AIDS = ("history", "worth", "learned")
AID_VERSIONS = 8


def _entries(page: Page) -> dict[str, tuple[Store, str]]:
    """By the page's name for each: its store, and its name there."""
    lists, rules = page.workbench.lists, page.workbench.rules
    entries = {name: (lists.store, name) for name in (*WORK, *AIDS) if name != "rules"}
    entries["lists"] = lists.store, "draft"
    entries["history"] = lists.store, f"history-{page.workbench.files_id}"  # it has steps of both files
    return entries | ({"rules": (rules.store, "draft")} if rules else {})


def kept(page: Page, everything: bool = False) -> Reply:
    """What is on disk now: the files, and the versions of the work. ``run`` changes with each start."""
    documents = {"lists": page.workbench.lists, "rules": page.workbench.rules}
    versions = {
        name: store.versions(entry)
        for name, (store, entry) in _entries(page).items()
        if everything or name in WORK
    }
    return {
        "run": page.workbench.run,
        "versions": versions,
        "files": {
            name: dict(zip(("text", "stamp"), document.read(), strict=True))
            for name, document in documents.items()
            if document
        },
        "notices": [
            notice for document in filter(None, documents.values()) for notice in document.store.notices
        ],
    }


def keep(page: Page, name: str, id: str, value: object, replaces: list[str]) -> Reply:
    """Keep a version of one entry. With a value of null, only drop those that it ``replaces``."""
    if name not in (entries := _entries(page)):
        raise InputError(f"the workbench keeps only {', '.join(entries)}.")
    store, entry = entries[name]
    store.keep(entry, id, value, replaces=replaces, most=None if name in WORK else AID_VERSIONS)
    return {}
