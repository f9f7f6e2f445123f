"""Two graders for questions.jsonl."""

import re
from decimal import Decimal


def ends_with(output, target):
    """The usual first attempt."""
    return output.strip().endswith(target)


def last_line(output, target):
    """The last line must be one number, which may be bold or boxed."""
    line = output.strip().rpartition("\n")[2].strip()
    number = re.fullmatch(r"(?:\*\*|\\boxed\{)?(-?\d{1,3}(?:,?\d{3})*(?:\.\d+)?)(?:\*\*|\})?\.?", line)
    return number is not None and Decimal(number[1].replace(",", "")) == Decimal(target.replace(",", ""))
