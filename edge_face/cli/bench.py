"""The `bench` command: the time of each stage on this device, as a table for a report."""

import platform
from pathlib import Path

from ..settings import Settings
from .common import print_json, print_line, print_stderr, print_table
from .options import GALLERY, MODEL, settings_command


def _get_machine_name() -> str:
    board_path = Path("/proc/device-tree/model")
    return board_path.read_text().strip("\0") if board_path.exists() else platform.machine()


@settings_command(*GALLERY, *MODEL)
def bench_command(settings: Settings) -> None:
    import cv2
    import numpy as np

    from ..stage_timing import measure_stages

    cv2.setNumThreads(1)
    milliseconds_by_stage, recommended_model = measure_stages(settings)
    if settings.json:
        for stage, milliseconds in milliseconds_by_stage.items():
            print_json({"stage": stage, "milliseconds": round(milliseconds, 3)})
    else:
        print_line(
            f"{_get_machine_name()}, Python {platform.python_version()}, numpy {np.__version__}, "
            f"threads: {settings.threads or 1}"
        )
        print_line("")
        rows = ((stage, f"{value:.2f}") for stage, value in milliseconds_by_stage.items())
        print_table(("Stage", "ms"), rows)
    print_stderr(f"Recommended for this device: --model {recommended_model}")
