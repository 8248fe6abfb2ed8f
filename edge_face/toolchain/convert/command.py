"""`edge-face quantize`. PyTorch is imported only to convert, not to compile a `.tflite` file."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np

from ...errors import ModelError
from ...files import write_atomically
from ...timing import measure_milliseconds
from ...vision.edgetpu import get_compiled_paths
from ...vision.edgetpu_compiler import compile_model, find_compiler
from ...vision.model_file import ModelFile, read_model
from ...vision.tflite import TfliteModel
from ..options import PATH, ThirdPartyOptions, is_converted, third_party_options
from .edgetpu_check import find_unmappable_operators

if TYPE_CHECKING:
    from .pipeline import Conversion


def _describe_edgetpu_mapping(file: ModelFile) -> str:
    return "; ".join(find_unmappable_operators(file.content)) or "every operator should map"


def _print_report(conversion: "Conversion") -> None:
    file, validation = conversion.file, conversion.file.info.proof
    latency_ms = measure_milliseconds(
        partial(TfliteModel(file), np.zeros((*file.info.size, 3), np.uint8))
    )
    lines = {
        "Size": f"{len(file.content) / 1e6:.2f} MB",
        "Multiply-adds": f"{file.info.multiply_adds / 1e6:.1f}M",
        "Latency": f"{latency_ms:.2f} ms on one thread of this machine",
        "Cosine to float": (
            f"mean {validation['mean_cosine']}, minimum {validation['worst_cosine']}, "
            f"on {validation['pictures']} images"
        ),
    }
    if "int8_accuracy" in validation:
        before, after = validation["float_accuracy"] * 100, validation["int8_accuracy"] * 100
        lines["Verification accuracy"] = (
            f"{before:.2f}% float, {after:.2f}% int8 ({after - before:+.2f} points)"
        )
    if conversion.layers:
        lines["Largest layer errors"] = "; ".join(
            f"{name} ({cosine_drop:.4f})" for name, cosine_drop in conversion.layers
        )
    if not conversion.is_validated:
        lines["Validation"] = "not repeated: the checkpoint stores it. --calibration repeats it"
    lines["Edge TPU"] = _describe_edgetpu_mapping(file)
    click.echo("\n".join(f"{label + ':':23}{text}" for label, text in lines.items()))


def _check_output_path(output: Path, source: Path) -> None:
    if output.resolve() == source.resolve():
        raise ModelError(f"-o {output} would overwrite the model. Choose another file.")
    if output.is_dir():
        raise ModelError(f"-o {output} is a directory. Give a file name.")


def convert_model(
    source: str,
    *,
    output: Path | None = None,
    calibration: Path | None = None,
    cohort: tuple[Path, ...] = (),
    gallery: Path | None = None,
    third_party: ThirdPartyOptions | None = None,
    force: bool = False,
    remember: bool = False,
) -> ModelFile:
    """Convert `source` to int8, print the report, and write the file if validation passes."""
    from ..loading.sources import load_source
    from .pipeline import calibrate, convert_checkpoint

    source_path = Path(Path(source).name if "://" in source else source).expanduser()
    output = output or source_path.with_suffix(".tflite")
    _check_output_path(output, source_path)
    model, checkpoint = load_source(source, third_party)
    if checkpoint and "ranges" in checkpoint.calibration and not (calibration or cohort):
        conversion = convert_checkpoint(model, checkpoint)
    else:
        conversion = calibrate(
            model, calibration, gallery, cohort, is_third_party=checkpoint is None
        )
    _print_report(conversion)
    if not force:
        conversion.check()
    with write_atomically(output) as temporary_path:
        temporary_path.write_bytes(conversion.file.content)
    click.echo(f"Wrote {output}")
    if checkpoint and remember:
        conversion.remember(checkpoint)
        checkpoint.save(source_path)
    return read_model(output.absolute())


def _compile_for_edgetpu(file: ModelFile, output: Path | None, force: bool) -> None:
    if (problems := find_unmappable_operators(file.content)) and not force:
        raise ModelError(
            f"Not every operator maps to an Edge TPU: {'; '.join(problems)}. "
            "--force runs the compiler regardless."
        )
    output = output or get_compiled_paths(file)[0]
    _check_output_path(output, file.path)
    compile_model(file, output)
    click.echo(f"Wrote {output}")


@click.command("quantize")
@click.argument("model")
@click.option("-o", "--output", type=PATH, metavar="FILE", help="Default: MODEL, with .tflite.")
@click.option(
    "--calibration", type=PATH, metavar="DIR", help="Photos, ideally as DIR/<person>/, or a pack."
)
@click.option(
    "--cohort", type=PATH, multiple=True, metavar="DIR", help="More faces for the cohort."
)
@click.option(
    "--gallery", type=PATH, metavar="FILE", help="Supplies the faces without --calibration."
)
@click.option("--edgetpu", is_flag=True, help="Also compile for the Edge TPU.")
@click.option("--force", is_flag=True, help="Write the file even if validation fails.")
@click.option("--remember", is_flag=True, help="Store the new calibration in the checkpoint.")
@third_party_options
def command(model: str, edgetpu: bool, output: Path | None, force: bool, **options: Any) -> None:
    """Convert a face network to int8 TFLite, and validate the result.

    MODEL is a PyTorch checkpoint, a .safetensors, .pt2 or .onnx file, hf://OWNER/REPO/FILE, or a
    converted .tflite file. The options from --arch onward describe a third-party network.
    """
    if edgetpu:
        find_compiler()  # Fails before the conversion, which takes minutes.
    if is_converted(model):
        file, compiled_output = read_model(model), output
        if not edgetpu:
            click.echo(f"{file.path} is already int8. Edge TPU: {_describe_edgetpu_mapping(file)}")
    else:
        file, compiled_output = convert_model(model, output=output, force=force, **options), None
    if edgetpu:
        _compile_for_edgetpu(file, compiled_output, force)
