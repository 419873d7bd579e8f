"""An atlas as people see it: a book in one HTML file, a study for Lichess, and a map for Gephi."""

from tabiya.atlas.book.folder import FILES, write_atlas
from tabiya.atlas.book.maps import write_map
from tabiya.atlas.book.page import write_book
from tabiya.atlas.book.study import write_study

__all__ = ["FILES", "write_atlas", "write_book", "write_map", "write_study"]
