"""An atlas as people see it: a book in one HTML file, a study for Lichess, and a map for Gephi."""

from tabiya.structures.book.files import FILES, write_atlas, write_book
from tabiya.structures.book.maps import write_map
from tabiya.structures.book.study import write_study

__all__ = ["FILES", "write_atlas", "write_book", "write_map", "write_study"]
