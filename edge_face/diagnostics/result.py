"""One line of a check that can report several."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

Level: TypeAlias = Literal["ok", "warning", "error"]


@dataclass(frozen=True)
class CheckResult:
    level: Level
    detail: str
    fields: dict[str, str] = field(default_factory=dict)
    """Further keys for `--json`."""
