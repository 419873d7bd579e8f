"""The names that may stand in a pattern or a list: pieces, squares and relations."""

from collections.abc import Iterable

from tabiya.ccas.relations.attributes import relation_attribute, subject_named
from tabiya.datasets import attributes as attrs


def parse_attribute(text: str) -> str:
    """The printed form of a name, from any letter case. Raises ``InputError``."""
    relation = relation_attribute(text)
    return relation.name if relation else attrs.parse_attribute(text)


def parse_value(attribute: str, text: str) -> str:
    """The printed form of a value. Raises ``InputError``."""
    relation = relation_attribute(attribute)
    return relation.parse_value(text) if relation else attrs.parse_value(attribute, text)


def parse_key(text: str, attributes: Iterable[str]) -> str:
    """The key of a list: an attribute, or a subject such as ``wN`` of which the list has a relation."""
    subject = subject_named(text)
    if subject and any(name.startswith(f"{subject}.") for name in attributes):
        return subject
    return parse_attribute(text)


def is_attribute(name: str) -> bool:
    """Whether a list's key has values of its own, as ``bK`` has and ``wN`` has not."""
    return name in attrs.ORDER or "." in name
