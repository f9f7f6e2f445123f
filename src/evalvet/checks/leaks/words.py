"""Texts as arrays of word hashes. This is the scan's fast path; `plain_words` says what it must equal."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from evalvet.normalising import REPLACEMENTS, fold, normalise

Hashes: TypeAlias = NDArray[np.uint64]
Indices: TypeAlias = NDArray[np.intp]

GRAM = 5
"""Words in an n-gram."""

# In scripts without spaces, each character is taken for a word. Beside each is what a character is worth.
_UNSPACED = (
    (re.compile("[\u3040-\u30ff\u3400-\u9fff\U00020000-\U000323af]"), 0.6),  # Chinese, Japanese
    (re.compile("[\u0e00-\u109f\u1780-\u17ff]"), 0.25),  # Thai, Lao, Tibetan, Burmese, Khmer
)
_ODD = np.uint64(0x9E3779B97F4A7C15)
_ODD_SQUARED = np.uint64(int(_ODD) ** 2 % 2**64)
_FIRST_BYTES = np.array([2 ** (8 * count) - 1 for count in range(9)], dtype=np.uint64)
_END_OF_TEXT = "\0"
_END_OF_LINE = "\n"


def _in_words(character: str) -> str:
    """What becomes of a folded character. Symbols part words, so that `x+y` is found in `$x + y$`."""
    kept = REPLACEMENTS[ord(character)]
    if kept is None:
        return ""
    if kept == ord(" ") or unicodedata.category(character)[0] == "S":
        return " "
    return f" {character} " if any(script.match(character) for script, _ in _UNSPACED) else character


class _WordTable(dict[int, str]):
    def __missing__(self, code: int) -> str:
        character = chr(code)
        self[code] = character if character in (_END_OF_TEXT, _END_OF_LINE) else _in_words(character)
        return self[code]


_TABLE = _WordTable()
_ASCII_TABLE = bytes(ord(_TABLE[ord(chr(code).lower())] or " ") for code in range(128)) + bytes(
    range(128, 256)
)


def plain_words(text: str) -> list[str]:
    return normalise(text).translate(_TABLE).split()


def word_worth(text: str) -> float:
    """What each of a normalised text's words is worth: 1, or less in a script without spaces."""
    if text.isascii():
        return 1.0
    shortfall = sum(len(script.findall(text)) * (1 - worth) for script, worth in _UNSPACED)
    return max(0.25, 1 - shortfall / max(1, len(text.translate(_TABLE).split())))


@dataclass(frozen=True)
class Words:
    """The words of several texts, end to end. Each array of starts has one more entry, for the end."""

    hashes: Hashes
    line_starts: Indices
    """The first word of each line."""
    first_lines: Indices
    """The first line of each text."""

    @property
    def text_starts(self) -> Indices:
        return self.line_starts[self.first_lines]

    def grams(self) -> Hashes:
        """The hash of the n-gram that starts at each word. Some reach from one text into the next."""
        pairs = self.hashes[:-1] * _ODD
        pairs += self.hashes[1:]
        grams = pairs[:-3] * _ODD_SQUARED
        grams += pairs[2:-1]
        grams *= _ODD
        grams += self.hashes[4:]
        return grams

    def running_sums(self) -> Hashes:
        """`sums[end] - sums[start]` is a hash of those words that ignores their order."""
        sums = np.zeros(len(self.hashes) + 1, dtype=np.uint64)
        np.cumsum(self.hashes, out=sums[1:])
        return sums


def split_words(texts: Sequence[str]) -> Words:
    # Each text is followed by its end mark. The padding lets eight bytes be read at any word.
    data = _folded(_END_OF_TEXT.join(["", *texts, " " * 8]))
    content = np.frombuffer(data, dtype=np.uint8)
    breaks = np.flatnonzero(content < ord(" "))
    first_lines = np.flatnonzero(content[breaks] == ord(_END_OF_TEXT))
    if len(first_lines) != len(texts) + 1:
        return split_words([text.replace(_END_OF_TEXT, " ") for text in texts])
    in_word = content > ord(" ")
    edges = np.flatnonzero(in_word[1:] != in_word[:-1])
    starts = edges[::2] + 1
    lengths = edges[1::2] - edges[::2]
    return Words(_word_hashes(data, starts, lengths), np.searchsorted(starts, breaks), first_lines)


def _folded(text: str) -> bytes:
    """UTF-8 in which words are folded and only spaces and end marks lie between them."""
    data = text.encode(errors="surrogatepass")
    if not text.isascii():
        # Unicode's rules are slow, so only the stretches that need them get them. Each takes in the ASCII
        # character before it, which an accent may combine with.
        wide = np.flatnonzero(np.frombuffer(data, dtype=np.uint8) > 127)
        gaps = np.flatnonzero(np.diff(wide) > 12)
        bounds = np.column_stack([wide[np.r_[0, gaps + 1]] - 1, wide[np.r_[gaps, -1]] + 1])
        pieces = [data[start:end] for start, end in pairwise([0, *bounds.ravel().tolist(), len(data)])]
        pieces[1::2] = [
            fold(piece.decode(errors="surrogatepass")).translate(_TABLE).encode() for piece in pieces[1::2]
        ]
        data = b"".join(pieces)
    return data.replace(b"'", b"").translate(_ASCII_TABLE)


def _word_hashes(data: bytes, starts: Indices, lengths: Indices) -> Hashes:
    eight_bytes_at = np.ndarray(len(data) - 7, dtype="<u8", buffer=data, strides=(1,))
    hashes: Hashes = eight_bytes_at[starts]
    hashes &= _FIRST_BYTES.take(lengths, mode="clip")
    _mix(hashes)
    longer = np.flatnonzero(lengths > 8)
    # Past 64 bytes a word is a blob, and its start tells it from others well enough.
    for offset in range(8, 64, 8):
        if not len(longer):
            break
        rest = lengths[longer] - offset
        more = eight_bytes_at[starts[longer] + offset] & _FIRST_BYTES.take(rest, mode="clip")
        hashes[longer] = _mix(hashes[longer] * _ODD + more)
        longer = longer[rest > 8]
    return hashes


def _mix(values: Hashes) -> Hashes:
    values *= _ODD
    values ^= values >> np.uint64(32)
    values *= _ODD
    return values
