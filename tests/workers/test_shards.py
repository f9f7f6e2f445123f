import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

import evalvet
from evalvet.files.jsontext import decode_json
from evalvet.files.shards import read_shard, shards_of
from evalvet.files.streams import filled_lines, read_lines

pieces = st.sampled_from([b"\n", b"\r\n", b"\r", b"a", b"long line", b"\xe9", "é".encode(), b" ", b"\xef\xbb\xbf"])


@given(st.lists(pieces, max_size=30).map(b"".join), st.integers(1, 20))
def test_the_shards_hold_the_same_numbered_lines_as_the_file(tmp_path, content, size):
    path = tmp_path / "lines"
    path.write_bytes(content)
    lines, before = [], 0
    for shard in shards_of(path, size):
        found, count = read_shard(shard, lambda blocks: list(filled_lines(blocks)))
        lines += [(before + number, line) for number, line in found]
        before += count
    assert lines == list(read_lines(path))


@pytest.mark.parametrize("content", [gzip.compress(b"line\n" * 50, mtime=0), ("line\n" * 50).encode("utf-16")])
def test_what_cannot_be_cut_is_one_shard(tmp_path, content):
    (tmp_path / "lines").write_bytes(content)
    [shard] = shards_of(tmp_path / "lines", 5)
    assert read_shard(shard, lambda blocks: b"".join(block for _, block in blocks)) == (b"line\n" * 50, 50)


def test_an_error_names_the_files_own_line(tmp_path):
    path = tmp_path / "lines"
    path.write_bytes(b"{}\n" * 20 + b"{\n")
    shards = shards_of(path, 9)
    assert len(shards) == 7
    with pytest.raises(evalvet.InputError, match="line 21"):
        read_shard(shards[-1], lambda blocks: [decode_json(line, path, n) for n, line in filled_lines(blocks)])
