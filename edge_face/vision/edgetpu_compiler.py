"""Compiling a model for the Edge TPU, and checking in the log that every operator was mapped."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from ..errors import ModelError
from ..files import write_atomically
from .edgetpu import make_source_trailer
from .model_file import ModelFile

COMPILER = "edgetpu_compiler"


def find_compiler() -> str:
    if (path := shutil.which(COMPILER)) is None:
        raise ModelError(
            f"{COMPILER} is not installed. It runs only on x86-64 Linux: get it from "
            "https://coral.ai/docs/edgetpu/compiler/, compile there, and copy the result to the Pi."
        )
    return path


def check_log(log: str) -> None:
    """The compiler reports success even when it maps nothing."""
    rows = re.findall(r"^([A-Z][A-Z0-9_]+)[ \t]+(\d+)[ \t]+(\S.*?)\s*$", log, re.MULTILINE)
    unmapped = [
        f"{name} ({count}x): {status}"
        for name, count, status in rows
        if status != "Mapped to Edge TPU"
    ]
    if unmapped:
        raise ModelError(f"These operators did not map to the Edge TPU. {'; '.join(unmapped)}")
    subgraphs = re.findall(r"^Number of Edge TPU subgraphs: *(\d+)", log, re.MULTILINE)
    if not rows or set(subgraphs) != {"1"}:
        count = subgraphs[0] if subgraphs else "no"
        raise ModelError(
            f"The compiler made {count} Edge TPU subgraphs, not one with every operator."
        )


def compile_model(file: ModelFile, output_path: Path) -> None:
    compiler = find_compiler()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        (directory / "model.tflite").write_bytes(file.content)
        command = [compiler, "-s", "-o", name, str(directory / "model.tflite")]
        result = subprocess.run(
            command, capture_output=True, text=True, errors="replace", check=False
        )
        compiled = directory / "model_edgetpu.tflite"
        if result.returncode or not compiled.is_file():
            raise ModelError(
                f"{COMPILER} failed: {(result.stderr or result.stdout).strip()[-400:]}"
            )
        check_log("\n".join([result.stdout, *(log.read_text() for log in directory.glob("*.log"))]))
        with write_atomically(output_path) as temporary_path:
            temporary_path.write_bytes(compiled.read_bytes() + make_source_trailer(file))
