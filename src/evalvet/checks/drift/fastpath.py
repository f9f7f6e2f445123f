"""Canonical JSON straight from JSON Lines with msgspec, several times faster than the plain way.

It declines any lines on which it might differ from the plain way, which then takes them. A property test
holds the two equal.
"""

import math
from typing import Any

import msgspec

from evalvet.files import limits
from evalvet.files.jsontext import FAST_DECODER_ERRORS, nests_too_deep


class _Exponential(float):
    """A float that Python writes with an exponent, and msgspec in another way."""


def _read_float(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise ValueError(text)
    return number if 1e-4 <= abs(number) < 1e16 or not number else _Exponential(number)


_decode = msgspec.json.Decoder(float_hook=_read_float).decode
encode = msgspec.json.Encoder(order="sorted", enc_hook=lambda number: msgspec.Raw(repr(number))).encode


def decode(lines: list[bytes]) -> tuple[list[Any], list[bytes]] | None:
    """Each line's value and its canonical JSON, or None."""
    try:
        records = list(map(_decode, lines))
        texts = list(map(encode, records))
    except (*FAST_DECODER_ERRORS, ValueError):
        return None
    read, written = b"".join(lines), b"".join(texts)
    # A repeated key is dropped in silence, and its quotes with it.
    if read.count(b'"') + read.count(rb"\u0022") != written.count(b'"') or b'"type":"image"' in written:
        return None
    for record, text in zip(records, texts, strict=True):
        if text.count(b"{") + text.count(b"[") > limits.NESTING and nests_too_deep(record):
            return None
    return records, texts
