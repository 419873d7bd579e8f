"""Where SWI-Prolog is installed, in the places that pyswip does not search."""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

APPLICATIONS = ("/Applications", "~/Applications")

_REMEDIES = {
    "darwin": "Install it with 'brew install swi-prolog', or put swi-prolog.org's app in Applications.",
    "win32": "Install the 64-bit version from swi-prolog.org.",
}
_LINUX_REMEDY = "Install it with 'apt install swi-prolog-nox', or from swi-prolog.org (a snap does not work)."


def how_to_install(platform: str = sys.platform) -> str:
    return (
        f"{_REMEDIES.get(platform, _LINUX_REMEDY)} If it is installed, set SWI_HOME_DIR to its home folder, "
        "and LIBSWIPL_PATH to its libswipl library."
    )


def prolog_environment(platform: str = sys.platform) -> dict[str, str]:
    """The environment, with the variables that lead pyswip to SWI-Prolog, unless the user has set them."""
    environment = dict(os.environ)
    if "SWI_HOME_DIR" in environment or "LIBSWIPL_PATH" in environment:
        return environment
    for home, library in _installs(platform):
        if home.is_dir() and library.is_file():
            environment |= {"SWI_HOME_DIR": str(home), "LIBSWIPL_PATH": str(library)}
            environment["PATH"] = os.pathsep.join([str(library.parent), environment.get("PATH", "")])
            break
    return environment


def _installs(platform: str) -> Iterator[tuple[Path, Path]]:
    """Possible homes, each with its library."""
    if platform == "darwin":
        for folder in APPLICATIONS:
            contents = Path(folder).expanduser() / "SWI-Prolog.app" / "Contents"
            for library in sorted(contents.glob("Frameworks/libswipl*.dylib")):
                yield contents / "Resources" / "swipl", library  # from version 10
                yield contents / "swipl", library
    elif platform == "win32":  # pyswip knows only of an install for all users, from the registry
        program = shutil.which("swipl")
        homes = [Path(program).resolve().parents[1]] if program else []
        for variable, folder in (("PROGRAMFILES", "swipl"), ("LOCALAPPDATA", "Programs/swipl")):
            if variable in os.environ:
                homes.append(Path(os.environ[variable], folder))
        for home in homes:
            yield home, home / "bin" / "libswipl.dll"
