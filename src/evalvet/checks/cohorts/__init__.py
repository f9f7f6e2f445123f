"""Promotion cohorts: declare the bar first, then let the logs decide.

A declaration names the events to read. They are joined into rows, and the rules are measured on those:
declaration -> events -> rows -> rules -> outcome. The ledger keeps declarations, notes and outcomes.
"""

from evalvet.checks.cohorts.declare import cohort_amend, cohort_declare
from evalvet.checks.cohorts.report import cohort_report
from evalvet.checks.cohorts.status import cohort_status
from evalvet.checks.cohorts.verify import cohort_verify

__all__ = ["cohort_amend", "cohort_declare", "cohort_report", "cohort_status", "cohort_verify"]
