"""Is it still the same evaluation? Manifests in EvalRepro's format, and what changed between two."""

from evalvet.checks.drift.comparison import compare
from evalvet.checks.drift.snapshots import snapshot
from evalvet.checks.drift.sources import SnapshotSource
from evalvet.checks.drift.validation import validate

__all__ = ["SnapshotSource", "compare", "snapshot", "validate"]
