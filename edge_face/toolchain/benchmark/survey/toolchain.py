"""The toolchain's commands, with the peer's networks as the model and the teacher."""

from collections.abc import Iterator
from pathlib import Path

from ..inputs import link_files
from ..processes import Cost
from ..runner import Row
from .inputs import SurveyInputs
from .rows import SCALES, measure_row

PHOTOS_PER_PERSON = 4


def measure_toolchain(inputs: SurveyInputs) -> Iterator[Row]:
    count, step_count = inputs.scale_count(100, 12), inputs.scale_count(20)
    people = [files for files in inputs.people if len(files) >= PHOTOS_PER_PERSON]
    files = [file for files in people for file in files[:PHOTOS_PER_PERSON]] * max(SCALES)
    photos = {k: link_files(files[: count * k], inputs.make_directory()) for k in SCALES}
    peers = inputs.runner.options.peers

    def run(*argv: object, output_name: str | None = None) -> Cost:
        output: list[str | Path] = []
        if output_name:
            output = ["-o", inputs.make_directory() / output_name]
        return inputs.runner.run_command(*argv, *output, repeats=1)

    quantize = "quantize", peers / "espdl_mfn.onnx", "--calibration"
    yield measure_row(
        f"`quantize`, {count} photos", lambda k: run(*quantize, photos[k], output_name="a.tflite")
    )
    yield measure_row(
        f"`evaluate`, {count} photos", lambda k: run("evaluate", "--photos", photos[k])
    )
    train = "train", "nns4", "--data", photos[1], "--softmax", 1, "--no-convert", "--steps"
    yield measure_row(
        f"`train nns4`, {step_count} steps",
        lambda k: run(*train, step_count * k, output_name="a.pt"),
    )
    yield measure_row(
        f"`label pack`, {count} photos",
        lambda k: run("label", "pack", photos[k], output_name="pack"),
    )
    label = "label", "scenes", "--teacher", peers / "yunet_s_dynamic.onnx"
    yield measure_row(
        f"`label scenes`, {count} photos", lambda k: run(*label, photos[k], output_name="scenes")
    )
