"""Measures the CPU time and peak memory of a whole process."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from typing import Any

from ...errors import DataError

EXIT_ERROR = 2


@dataclass(frozen=True)
class Cost:
    seconds: float
    """User and system CPU time."""
    megabytes: float
    output: str

    def __str__(self) -> str:
        time = f"{self.seconds:.2f} s" if self.seconds >= 0.1 else f"{self.seconds * 1000:.1f} ms"
        return f"{time}, {self.megabytes:.0f} MB"

    def parse_lines(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.output.splitlines()]


# A child inherits its parent's peak RSS, so a small intermediate process spawns the command.
_METER = """
import os, sys
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def measure_process(
    *arguments: object, repeats: int = 1, environment: dict[str, str] | None = None
) -> Cost:
    """Run Python with `arguments` `repeats` times, and return the fastest run's cost."""
    command, costs = [sys.executable, *map(str, arguments)], []
    for _ in range(repeats):
        process = subprocess.run(
            [sys.executable, "-c", _METER, *command],
            capture_output=True,
            text=True,
            env=os.environ
            | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
            | (environment or {}),
        )
        # A batch command exits with EXIT_ERROR if any input failed, but processes the others.
        if process.returncode and not (process.returncode == EXIT_ERROR and process.stdout):
            raise DataError(f"{' '.join(command)} failed: {process.stderr[-2000:]}")
        seconds, megabytes = map(float, process.stderr.split()[-2:])
        costs.append(Cost(seconds, megabytes, process.stdout))
    return min(costs, key=lambda cost: cost.seconds)
