"""Saying why a file cannot be read or written."""

import errno
import os

from tabiya.errors import InputError

PathLike = str | os.PathLike[str]


def write_failure(error: OSError, path: PathLike) -> InputError:
    """The message for a write that failed."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        cause = (
            "cannot be written: the disk is full, or allows no file so large. "
            "What was there is as it was. Free some space and run this again."
        )
    elif isinstance(error, PermissionError):
        cause = (
            f"cannot be written ({error.strerror}). If it is open in another program, close it there; "
            "or choose another place."
        )
    else:
        cause = f"cannot be written ({error.strerror or error}). Choose another place."
    return InputError(cause, path=path)


def read_failure(error: OSError, path: PathLike) -> InputError:
    """The message for a file that could not be opened."""
    if isinstance(error, FileNotFoundError):
        return InputError("no such file. Check the name and the folder.", path=path)
    if os.path.isdir(path):  # noqa: PTH112 (Windows raises PermissionError for a folder)
        return InputError("is a folder, where a file is needed.", path=path)
    return InputError(f"cannot be read ({error.strerror or error}).", path=path)
