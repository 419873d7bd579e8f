import pytest


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_text_reads_alike_in_every_usual_encoding(tmp_path, encoding):
    (tmp_path / "a").write_bytes("% Maróczy’s bind\r\nx".encode(encoding))
    assert decoding.read_text(tmp_path / "a", limit=100) == "% Maróczy’s bind\nx"
