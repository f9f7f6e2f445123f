"""Mutation testing: hand a grader work whose right verdict is known, and see what it pays."""

from evalvet.checks.mutation.answers import mutate_answers
from evalvet.checks.mutation.catalogue import mutate_list, mutate_show
from evalvet.checks.mutation.verifiers import Rollout
from evalvet.checks.mutation.verify import verify_write
from evalvet.checks.mutation.writes import mutate_writes

__all__ = ["Rollout", "mutate_answers", "mutate_list", "mutate_show", "mutate_writes", "verify_write"]
