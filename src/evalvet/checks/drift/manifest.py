"""The manifest: EvalRepro's schema 1, and one more section, `items`, which EvalRepro passes over."""

import hashlib
import json
from typing import Annotated, Any

import msgspec

from evalvet.items.canonical import canonical_json

SCHEMA_VERSION = 1
ITEMS_VERSION = 1
DIGEST_BYTES = 32
KEY_ID = "evalvet_key_id"
IGNORED = "evalvet_ignored_fields"
"""These two are scope parameters, so that EvalRepro too sees a mismatch where they differ."""

_Count = Annotated[int, msgspec.Meta(ge=0)]
_DIGESTS_AT_ONCE = 4096


class Scope(msgspec.Struct, frozen=True):
    adapter: str
    identity: dict[str, Any]
    parameters: dict[str, Any]
    fields: list[str]
    id_field: str | None


class Coverage(msgspec.Struct, frozen=True):
    declared_count: _Count | None
    processed_count: _Count
    complete: bool
    sample_limit: _Count | None


class SequenceDigests(msgspec.Struct, frozen=True):
    ordered: str
    unordered: str


class Preview(msgspec.Struct, frozen=True):
    first: list[Any]
    last: list[Any]


class Samples(msgspec.Struct, frozen=True):
    ordered_digest: str
    unordered_digest: str
    ordered_hashes: list[str]
    id_preview: Preview
    top_level_type_summary: dict[str, dict[str, _Count]]
    field_digests: dict[str, SequenceDigests]


class Items(msgspec.Struct, frozen=True):
    version: int
    id_field: str | None
    ids_hashed: bool
    ids: list[str | None] | None
    fields: list[dict[str, Annotated[str, msgspec.Meta(pattern="^[a-z]+:[0-9a-f]+$")]]] | None
    """Each item's fields, as 'type:short digest'."""
    seal: str = ""


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    manifest_schema_version: int
    generated_at_utc: Any = None
    tool: Any = None
    runtime: dict[str, Any]
    scope: dict[str, Any]
    scope_digest: str
    provenance: dict[str, Any]
    coverage: Coverage
    samples: Samples
    items: Items | None = None

    @property
    def count(self) -> int:
        return self.coverage.processed_count

    @property
    def key_id(self) -> str | None:
        return self.scope["parameters"].get(KEY_ID)  # type: ignore[no-any-return]

    @property
    def ignored(self) -> list[str]:
        return self.scope["parameters"].get(IGNORED, [])  # type: ignore[no-any-return]

    def seal(self) -> str:
        """A digest of all that a comparison reads, much of which no other digest covers."""
        assert self.items is not None
        samples = msgspec.structs.replace(self.samples, ordered_hashes=[])
        items = msgspec.structs.replace(self.items, seal="")
        covered = msgspec.to_builtins([self.scope_digest, self.coverage, samples, items])
        return hashlib.sha256(canonical_json(covered)).hexdigest()

    def to_json(self) -> bytes:
        try:
            return msgspec.json.format(msgspec.json.encode(self)) + b"\n"
        except UnicodeEncodeError:  # a lone surrogate, which only an escape can spell
            return json.dumps(msgspec.to_builtins(self), indent=2).encode() + b"\n"


def sequence_digests(digests: bytes | bytearray) -> SequenceDigests:
    """Of digests that lie end to end: the hash of their hex lines, as they stand and sorted."""
    import numpy as np

    # Sorting by the first eight bytes as a number leaves next to nothing for the slower, exact sort.
    rough = np.frombuffer(digests, ">u8")[:: DIGEST_BYTES // 8].astype(np.uint64).argsort()
    in_order = np.frombuffer(digests, f"S{DIGEST_BYTES}")[rough]
    in_order.sort(kind="stable")
    return SequenceDigests(_hash_of_lines(digests), _hash_of_lines(in_order.tobytes()))


def _hash_of_lines(digests: bytes | bytearray) -> str:
    total = hashlib.sha256()
    step = DIGEST_BYTES * _DIGESTS_AT_ONCE
    for start in range(0, len(digests), step):
        total.update(f"{digests[start : start + step].hex(chr(10), DIGEST_BYTES)}\n".encode())
    return total.hexdigest()
