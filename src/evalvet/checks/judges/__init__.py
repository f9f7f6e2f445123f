"""Can the judge be trusted? Its error rates against people's labels, and a pass rate corrected for them."""

from evalvet.checks.judges.commands import calibrate, judge
from evalvet.checks.judges.report import JudgeReport

__all__ = ["JudgeReport", "calibrate", "judge"]
