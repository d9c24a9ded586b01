"""The quick way to unzip a page gives just what the streaming way gives."""

import gzip
import zlib

import brotli
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actors.core.web import CutShort, WebError
from actors.network.unpacking import unpack, zstd

LIMIT = 3 << 20
PAGE = b"".join(b"<p>%d</p>" % n for n in range(200_000))
PACKERS = [
    ("gzip", lambda body: gzip.compress(body, 1)),
    ("deflate", lambda body: zlib.compress(body, 1)),
    ("deflate", lambda body: zlib.compress(body, 1, wbits=-15)),
    ("br", lambda body: brotli.compress(body, quality=1)),
    ("x-gzip", lambda body: gzip.compress(body, 1)),
    ("zstd", zstd.compress),
    ("gzip, br", lambda body: brotli.compress(gzip.compress(body, 1), quality=1)),
]


@pytest.mark.parametrize(("encoding", "pack"), [*PACKERS, ("", bytes), ("utf-8", bytes)])
def test_a_body_comes_back_whole(encoding, pack):
    for body in (PAGE, b"x", b""):
        assert unpack(pack(body), encoding, LIMIT) == body
    assert unpack(b"", encoding, LIMIT) == b""


@pytest.mark.parametrize(("encoding", "pack"), PACKERS)
def test_a_body_past_the_limit_is_not_unpacked_much_further(encoding, pack):
    assert LIMIT < len(unpack(pack(bytes(10 * LIMIT)), encoding, LIMIT)) < 2 * LIMIT


@pytest.mark.parametrize(("encoding", "pack"), PACKERS)
def test_a_body_that_is_cut_anywhere_is_an_error(encoding, pack):
    packed = pack(PAGE[:600])
    for length in range(1, len(packed)):
        with pytest.raises(CutShort):
            unpack(packed[:length], encoding, LIMIT)


@pytest.mark.parametrize(("encoding", "pack"), [("gzip", gzip.compress), ("zstd", zstd.compress)])
def test_a_later_member_must_be_whole_too(encoding, pack):
    first, second = pack(PAGE[:500_000]), pack(b"the rest")
    assert unpack(first + second, encoding, LIMIT) == PAGE[:500_000] + b"the rest"
    for length in range(1, len(second)):
        with pytest.raises(CutShort):
            unpack(first + second[:length], encoding, LIMIT)


def test_padding_after_a_gzip_body_is_ignored():
    assert unpack(gzip.compress(PAGE, 1) + b"\r\n\0\0", "gzip", LIMIT) == PAGE


@settings(derandomize=True, deadline=None)
@given(st.lists(st.binary(max_size=4), min_size=1, max_size=4))
def test_every_member_of_a_gzip_body_is_read(members):
    members = [b"%d%s" % (n, member) for n, member in enumerate(members)]
    assert unpack(b"".join(map(gzip.compress, members)), "gzip", LIMIT) == b"".join(members)


@pytest.mark.parametrize(
    ("encoding", "packed"),
    [
        ("gzip", b"<html>not packed at all</html>"),
        ("gzip", gzip.compress(b"page")[:-8] + b"\0\0\0\0\4\0\0\0"),
        ("gzip", gzip.compress(bytes(1000))[:-4] + b"\4\0\0\0"),
        ("zstd", b"<html>not packed at all</html>"),
        ("br", b"<html>not packed at all</html>"),
    ],
    ids=["plain", "wrong checksum", "wrong size", "plain as zstd", "plain as br"],
)
def test_a_damaged_body_is_an_error(encoding, packed):
    with pytest.raises(WebError, match=f"not valid {encoding}"):
        unpack(packed, encoding, LIMIT)
