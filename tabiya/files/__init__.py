"""Writing files without losing anyone's work. Every file that Tabiya writes goes through ``atomic_path``."""

from tabiya.files.failures import PathLike, read_failure, write_failure
from tabiya.files.ledger import LEDGER, began_as, checksum
from tabiya.files.locks import locked
from tabiya.files.ownership import (
    TEXT,
    check_replaceable,
    force,
    is_forced,
    job,
    note_read,
    protecting,
    updating,
    written_by,
)
from tabiya.files.renames import replace_file
from tabiya.files.writers import (
    atomic_path,
    check_folder,
    csv_text,
    latest,
    remove,
    together,
    write_bytes,
    write_csv,
    write_text,
)

__all__ = [
    "LEDGER",
    "TEXT",
    "PathLike",
    "atomic_path",
    "began_as",
    "check_folder",
    "check_replaceable",
    "checksum",
    "csv_text",
    "force",
    "is_forced",
    "job",
    "latest",
    "locked",
    "note_read",
    "protecting",
    "read_failure",
    "remove",
    "replace_file",
    "together",
    "updating",
    "write_bytes",
    "write_csv",
    "write_failure",
    "write_text",
    "written_by",
]
