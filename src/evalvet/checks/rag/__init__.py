"""Retrieval and generation, scored apart."""

from evalvet.checks.rag.command import rag
from evalvet.checks.rag.report import RagReport

__all__ = ["RagReport", "rag"]
