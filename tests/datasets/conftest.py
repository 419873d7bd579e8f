import pytest

import tabiya


class Notices(tabiya.Reporter):
    def __init__(self):
        self.told = []

    def notice(self, message):
        self.told.append(message)


@pytest.fixture
def notices():
    """The notices that are given during a test."""
    with tabiya.reporting(reporter := Notices()):
        yield reporter.told


@pytest.fixture
def saved(tmp_path):
    """Writes a file of text or bytes, and gives its path."""

    def save(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save
