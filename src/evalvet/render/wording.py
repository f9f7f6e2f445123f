"""What every renderer says in the same words."""

from collections import Counter
from collections.abc import Iterable

from evalvet.blocks import Cell, Grid, Marked
from evalvet.figures import counted, figure
from evalvet.report import Finding


def weight(finding: Finding) -> str:
    """A finding's severity, unless it leaves the check inconclusive: that must not read as a mere warning."""
    return "inconclusive" if finding.effect == "inconclusive" else finding.severity


def tally(findings: Iterable[Finding]) -> str:
    """'2 errors, 1 note'."""
    counts = Counter(finding.severity for finding in findings)
    return ", ".join(counted(count, severity) for severity, count in counts.items())


def amount(value: float | None) -> str:
    """A figure, without decimals where it is whole."""
    return f"{value:,.0f}" if value is not None and float(value).is_integer() else figure(value)


def named_mark(name: str, at: float) -> str:
    """A reference line's name with its place, unless the name gives a number already."""
    return name if any(map(str.isdigit, name)) else f"{name} ({at:g})"


def numeric_columns(grid: Grid) -> set[int]:
    """The columns to align on the right."""
    return {
        column
        for column, cells in enumerate(zip(*grid.rows, strict=False))
        if any(map(_is_number, cells)) and all(_is_number(cell) or cell in (None, "") for cell in cells)
    }


def _is_number(cell: Cell) -> bool:
    if isinstance(cell, Marked):
        return cell.text.replace(",", "").replace(".", "").isdecimal()
    return isinstance(cell, int | float) and not isinstance(cell, bool)
