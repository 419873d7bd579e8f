import os

import pytest

from tabiya.rules import swipl

APP = "SWI-Prolog.app/Contents"


@pytest.mark.parametrize(
    ("platform", "home", "library"),
    [
        ("darwin", f"{APP}/Resources/swipl", f"{APP}/Frameworks/libswipl.10.dylib"),
        ("darwin", f"{APP}/swipl", f"{APP}/Frameworks/libswipl.9.dylib"),
        ("win32", "swipl", "swipl/bin/libswipl.dll"),
        ("win32", "Programs/swipl", "Programs/swipl/bin/libswipl.dll"),
    ],
)
def test_an_install_is_found_unless_the_user_names_another(tmp_path, monkeypatch, platform, home, library):
    monkeypatch.setattr(swipl, "APPLICATIONS", [tmp_path])
    monkeypatch.setattr(os, "environ", dict.fromkeys(("PROGRAMFILES", "LOCALAPPDATA", "PATH"), str(tmp_path)))
    assert swipl.prolog_environment(platform) == os.environ
    for folder in (tmp_path / home, (tmp_path / library).parent):
        folder.mkdir(parents=True, exist_ok=True)
    (tmp_path / library).touch()
    found = swipl.prolog_environment(platform)
    assert (found["SWI_HOME_DIR"], found["LIBSWIPL_PATH"]) == (str(tmp_path / home), str(tmp_path / library))
    os.environ["SWI_HOME_DIR"] = "elsewhere"
    assert swipl.prolog_environment(platform) == os.environ
