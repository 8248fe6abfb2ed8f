"""One row of the survey: the same work at two sizes."""

from collections.abc import Callable

from ..processes import Cost
from ..runner import Row

SCALES = 1, 10


def measure_row(label: str, measure: Callable[[int], Cost], peer: Cost | None = None) -> Row:
    """`measure` receives each of `SCALES`. `peer` is the peer's cost at the first."""
    usual, large = map(measure, SCALES)
    ratio = f"{peer.seconds / usual.seconds:.1f}" if peer else ""
    return label, str(usual), str(large), f"{large.seconds / usual.seconds:.1f}", ratio
