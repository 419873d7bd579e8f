import json
from pathlib import Path

import pytest
import releases


@pytest.mark.parametrize(
    "release", sorted(Path(__file__).with_name("released").iterdir()), ids=lambda p: p.name
)
def test_what_a_release_stored_reads_as_it_did_then(release, tmp_path):
    equal, close = releases.read(releases.restore(release, tmp_path))
    equal_then, close_then = json.loads((release / "read.json").read_text())
    assert {name: equal[name] for name in equal_then} == equal_then
    for name, numbers in close_then.items():
        assert close[name] == pytest.approx(numbers, rel=1e-4, abs=1e-5), name
