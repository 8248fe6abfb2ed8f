"""What the engine returns about photos."""

from dataclasses import dataclass
from typing import Any

from ..vision.faces import Face


@dataclass(frozen=True, eq=False)
class NamedFace(Face):
    name: str | None
    score: float | None
    """The cosine to the nearest enrolled person; None if nobody is enrolled."""
    threshold: float | None = None
    """The cosine that the nearest person required."""
    reason: str | None = None
    """Why `name` is None."""

    def to_json(self, *, embedding: bool = False) -> dict[str, Any]:
        """The object that `identify --json` prints for a face."""
        return super().to_json(embedding=embedding) | {
            "name": self.name,
            "score": self.score and round(self.score, 3),
            "threshold": self.threshold and round(self.threshold, 3),
            "reason": self.reason,
        }


@dataclass(frozen=True)
class Verdict:
    same: bool
    score: float
    distance: float
    """Squared L2."""
    threshold: float
