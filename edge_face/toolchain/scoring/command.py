"""`edge-face evaluate`."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, get_args

import click
import cv2

from ...errors import DataError, ModelError
from ...settings import LivenessMode
from ...vision.detect import FaceDetector
from ...vision.faces import FacePipeline
from ...vision.metadata import Model
from ...vision.model_file import DEFAULT_EMBEDDER, read_model
from ...vision.tflite import TfliteModel
from ..data.conditions import CONDITIONS
from ..data.packing import load_faces
from ..loading.sources import load_source
from ..options import PATH, ThirdPartyOptions, is_converted, third_party_options
from ..reporting import print_json, print_table
from .evaluation import Evaluation, Scores
from .liveness import create_settings, score_liveness
from .verifiers import fit_verifier

DEFAULT_MODELS = {"detector": "detector", "refiner": "refiner", "embedder": DEFAULT_EMBEDDER}


def _load_models(names: tuple[str, ...], third_party: ThirdPartyOptions) -> dict[str, Model]:
    def load_model(name: str) -> Model:
        if is_converted(name):
            return TfliteModel(read_model(name))
        return load_source(name, third_party)[0]

    models = {model.info.kind: model for model in map(load_model, names)}
    if len(models) < len(names):
        raise ModelError("Give at most one model of each kind.")
    return {k: load_model(name) for k, name in DEFAULT_MODELS.items() if k not in models} | models


def _format_value(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _print_rows(rows: Iterator[Scores], as_json: bool) -> None:
    if as_json:
        for row in rows:
            print_json(row)
    elif first := next(rows, None):
        heading = [name.replace("_", " ") for name in first]
        print_table(heading, (map(_format_value, row.values()) for row in chain([first], rows)))


def _print_scores(scores: Scores, as_json: bool) -> None:
    if as_json and scores:
        print_json(scores)
    for name, value in () if as_json else scores.items():
        click.echo(f"{name.replace('_', ' '):36}{_format_value(value)}")


@click.command("evaluate")
@click.argument("models", nargs=-1, metavar="[MODEL]...")
@click.option("--photos", type=PATH, metavar="DIR", help="Photos as DIR/<person>/.")
@click.option("--pairs", type=PATH, metavar="FILE", help="In LFW's format. Default: random pairs.")
@click.option("--pairs-only", is_flag=True, help="Skip naming and clustering.")
@click.option("--robustness", is_flag=True, help="Vary face size, JPEG quality and dimensions.")
@click.option("--roc", type=PATH, metavar="FILE", help="Plot the ROC curve.")
@click.option("--conditions", is_flag=True, help="Score --photos under every hard condition.")
@click.option(
    "--condition", type=click.Choice(list(CONDITIONS)), multiple=True, help="Only under this one."
)
@click.option("--enrollments", is_flag=True, help="Score weak enrollments and added samples.")
@click.option("--probes", type=PATH, metavar="DIR", help="Enroll --photos, and identify these.")
@click.option("--held-out", type=PATH, metavar="DIR", help="Score a pack's held-out people.")
@click.option("--groups", type=PATH, metavar="DIR", help="False matches within DIR/<group>/.")
@click.option("--wider", type=PATH, metavar="DIR", help="WIDER FACE's images/ and label.txt.")
@click.option("--empty", type=PATH, metavar="DIR", help="Count the faces in photos without any.")
@click.option("--clips", type=PATH, metavar="DIR", help="Liveness on DIR/<source>/<label>/<clip>.")
@click.option(
    "--liveness", type=click.Choice(get_args(LivenessMode)), default="on", help="For --clips."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
@third_party_options
def command(
    models: tuple[str, ...],
    third_party: ThirdPartyOptions,
    photos: Path | None,
    pairs: Path | None,
    conditions: bool,
    condition: tuple[str, ...],
    enrollments: bool,
    probes: Path | None,
    held_out: Path | None,
    groups: Path | None,
    wider: Path | None,
    empty: Path | None,
    clips: Path | None,
    liveness: LivenessMode,
    as_json: bool,
    **photo_options: Any,
) -> None:
    """Score an embedder on photos of people, the detector on WIDER FACE, or liveness on clips.

    Each MODEL is a checkpoint, a TFLite file or a bundled name, and replaces the bundled model of
    its kind.
    """
    condition_names = tuple(CONDITIONS) if conditions else condition
    if not photos and (
        condition_names
        or enrollments
        or probes
        or not (held_out or groups or wider or empty or clips)
    ):
        raise DataError("Give --photos to score an embedder, or --wider to score the detector.")
    cv2.setNumThreads(1)
    loaded = _load_models(models, third_party)
    detector = FaceDetector(loaded["detector"], loaded["refiner"])
    evaluation = Evaluation(FacePipeline(detector, loaded["embedder"]))
    scores = evaluation.score_wider(wider) if wider else {}
    scores |= evaluation.score_empty(empty) if empty else {}
    if photos and condition_names:
        _print_rows(evaluation.score_conditions(photos, condition_names), as_json)
    elif photos and enrollments:
        _print_rows(evaluation.score_enrollments(photos), as_json)
    elif photos and probes:
        scores |= evaluation.score_probes(photos, probes)
    elif photos and held_out and (ensemble := evaluation.get_ensemble()):
        _print_rows(evaluation.score_ensembles(ensemble, photos, pairs, held_out), as_json)
    else:
        verifier = None
        if held_out:
            verifier, held_out_scores = fit_verifier(loaded["embedder"], load_faces(held_out))
            scores |= held_out_scores
        if photos:
            scores |= evaluation.score_photos(photos, pairs, verifier, **photo_options)
    _print_scores(scores, as_json)
    if groups:
        _print_rows(evaluation.score_groups(groups), as_json)
    if clips:
        _print_rows(score_liveness(clips, create_settings(loaded), liveness), as_json)
