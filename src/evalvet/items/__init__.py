"""Canonical hashing, and what changed between two sets of items. `versus` and `compare` both decide here."""

from evalvet.items.canonical import digest
from evalvet.items.changes import Change
from evalvet.items.diff import Drift, ItemDiff, diff_digests, diff_items

__all__ = ["Change", "Drift", "ItemDiff", "diff_digests", "diff_items", "digest"]
