"""Scores of one ranked list, as trec_eval defines them (Manning et al., 2008, chapter 8)."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Ranking:
    """Where the relevant documents came. With no relevant document every score is 0, as in trec_eval."""

    hits: list[tuple[int, float]]
    """The 1-based rank and the grade of each relevant document that was retrieved, in order."""
    grades: list[float]
    """The grade of every relevant document, highest first."""

    @classmethod
    def of(cls, retrieved: Sequence[str], relevance: Mapping[str, float]) -> Self:
        """A grade above 0 is relevant. A document that comes again takes up a rank and earns nothing."""
        unfound = {document: grade for document, grade in relevance.items() if grade > 0}
        grades = sorted(unfound.values(), reverse=True)
        hits = [(rank, unfound.pop(document)) for rank, document in enumerate(retrieved, 1) if document in unfound]
        return cls(hits, grades)

    def recall(self, k: int) -> float:
        return sum(rank <= k for rank, _ in self.hits) / len(self.grades) if self.hits else 0.0

    def ndcg(self, k: int) -> float:
        """Järvelin and Kekäläinen (2002), with the grade itself as the gain and a discount at every rank."""
        return _gain(self.hits, k) / _gain(enumerate(self.grades, 1), k) if self.hits else 0.0

    def reciprocal_rank(self) -> float:
        return 1 / self.hits[0][0] if self.hits else 0.0

    def average_precision(self) -> float:
        precisions = (found / rank for found, (rank, _) in enumerate(self.hits, 1))
        return math.fsum(precisions) / len(self.grades) if self.hits else 0.0


def _gain(hits: Iterable[tuple[int, float]], k: int) -> float:
    return math.fsum(grade / math.log2(rank + 1) for rank, grade in hits if rank <= k)
