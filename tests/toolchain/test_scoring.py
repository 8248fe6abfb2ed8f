import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from edge_face.toolchain.data.pack import FaceSet, tile_to_crop
from edge_face.toolchain.scoring.groups import compute_false_match_rate
from edge_face.toolchain.scoring.held_out import compute_balanced_accuracy
from edge_face.toolchain.scoring.pairs import Pairs, compute_validation_rate, cross_validate
from edge_face.toolchain.scoring.subjects import Subjects
from edge_face.vision.faces import describe_crop
from edge_face.vision.lighting import compute_lighting

from ..support import ROOT, SHARED, eileen, grace, make_scene, needs_shared


def test_scores_match_the_normal_distribution():
    same = np.arange(40_000) % 2 == 0
    scores = np.random.default_rng(0).normal(same * 0.3, 0.1)
    assert cross_validate(scores, same)[0] == pytest.approx(0.9332, abs=0.005)
    assert compute_balanced_accuracy(scores[same], scores[~same]) == pytest.approx(
        0.9332, abs=0.005
    )
    assert compute_validation_rate(scores, same, 1e-2) == pytest.approx(0.7497, abs=0.02)


def test_a_missed_face_is_an_error_in_either_kind_of_pair():
    pairs = Pairs(np.zeros(20, int), np.ones(20, int), np.arange(20) % 2 == 0)
    assert cross_validate(pairs.score(np.array([[1.0], [np.nan]])), pairs.is_same)[0] == 0


def test_directories_and_pairs_for_a_checkpoint_and_its_int8_file(cli, people):
    Path("pairs.txt").write_text(
        "10\t1\r\n" + "grace\t1\t2\r\ngrace\t3\teileen\t4\r\n" * 10, "utf-8-sig"
    )
    (listed,) = cli(
        "evaluate", ROOT / "models/nns4.pt", "--photos", people, "--pairs", "pairs.txt", "--json"
    ).lines
    (drawn,) = cli(
        "evaluate", "--photos", people, "--robustness", "--roc", "roc.png", "--json"
    ).lines
    for scores in listed, drawn:
        assert (
            scores["accuracy"],
            scores["named_right"],
            scores["strangers_named"],
            scores["clustering_f1"],
        ) == (1, 1, 0, 1)
    assert drawn["accuracy_by_face_width_40"] == 1 and Path("roc.png").exists()
    Path("pairs.txt").write_text("grace 1 99")
    assert cli("evaluate", "--photos", people, "--pairs", "pairs.txt").fails_with("grace_0099")


def test_the_detectors_score_counts_misses_and_false_boxes(cli, recognizer):
    Path("wider/images").mkdir(parents=True)
    cv2.imwrite("wider/images/a_2.jpg", make_scene((grace(), 150), (eileen(), 450)))
    box = " ".join(map(str, recognizer.embed(make_scene((grace(), 150)))[0].box))
    Path("wider/label.txt").write_text(
        f"# a_2.jpg\n{box}\n0 0 50 50\n600 0 20 20\n# unscored_1.jpg\n"
    )
    assert cli("evaluate", "--wider", "wider", "--json").lines == [
        {"wider_photos": 1, "wide_faces_found": 0.5, "false_boxes_a_photo": 1}
    ]


def test_faces_in_photos_that_should_have_none(cli):
    Path("rooms").mkdir()
    cv2.imwrite("rooms/empty.jpg", make_scene())
    cv2.imwrite("rooms/not.jpg", make_scene((grace(), 150), (eileen(), 450)))
    assert cli("evaluate", "--empty", "rooms", "--json").lines == [
        {"empty_photos": 2, "faces_found_in_them": 2}
    ]


def test_false_matches_by_group(cli, people):
    """Each directory here holds one person six times, so every pair within one is a match."""
    rows = cli("evaluate", "--groups", people, "--json").lines
    assert [(row["group"], row["faces"], row["false_match_rate"]) for row in rows] == [
        ("everyone", 12, 30 / 66),
        ("eileen", 6, 1),
        ("grace", 6, 1),
    ]


def test_weak_enrollments_are_scored_by_warning(cli, people):
    for path in list(Path(shutil.copytree(people, "twice")).glob("*/*")):
        shutil.copy(path, path.with_name(f"copy{path.name}"))
    options = "--photos", "twice", "--enrollments", "--json"
    rows = {row["case"]: row for row in cli("evaluate", *options).lines}
    assert [rows["1 clean"][key] for key in ("warned", "probes", "named_right")] == [2, 6, 1]
    assert rows["all without the warning"]["warned"] == 0


def test_hard_conditions_and_separate_probes(cli, people):
    options = "--photos", people, "--json"
    rows = cli("evaluate", *options, "--condition", "clean", "--condition", "night").lines
    expected = {"named_right": 1, "strangers_named": 0, "strangers_named_if_enrolled_so": 0}
    assert rows[0] == {"condition": "clean", "faces_found": 1, **expected}
    assert rows[1]["condition"] == "night" and rows[1]["strangers_named"] == 0
    for name, other in ("grace", "eileen"), ("eileen", "grace"):
        shutil.copytree(people / name, f"swapped/{other}")
    (swapped,) = cli("evaluate", *options, "--probes", "swapped").lines
    assert (swapped["named_right"], swapped["strangers_named"]) == (0, 1)


@needs_shared
def test_strangers_in_badly_aligned_profile_do_not_match(recognizer):
    labels, rng = np.load(SHARED / "data/faces/labels.npz"), np.random.default_rng(0)
    faces = FaceSet(None, None, labels["landmarks_x2"][:4096] / 2, None)
    sheets = [
        np.asarray(Image.open(SHARED / f"data/faces/sheet_00{n}.avif", formats=["AVIF"]))
        for n in range(4)
    ]
    tiles = np.reshape(sheets, (-1, 96, 32, 96, 3)).swapaxes(1, 2).reshape(-1, 96, 96, 3)
    crops = [
        cv2.warpAffine(
            tile_to_crop(cv2.resize(tile, (112, 112))),
            cv2.getRotationMatrix2D((56, 66), rng.normal(0, 12), 1.4),
            (112, 112),
        )
        for tile in tiles[faces.in_profile]
    ]
    described = [describe_crop(recognizer.models.embedder, crop) for crop in crops]
    vectors, qualities = map(np.array, zip(*((v, q.score) for v, q in described), strict=True))
    subjects = Subjects(
        vectors, np.array(list(map(compute_lighting, crops))), qualities, None, None
    )
    assert len(crops) > 100
    assert (
        compute_false_match_rate(subjects, np.arange(len(crops)), recognizer.models.impostors)
        < 0.01
    )


@needs_shared
def test_the_default_model_on_real_people(cli):
    (scores,) = cli("evaluate", "--photos", SHARED / "data/photos/people", "--json").lines
    assert scores["accuracy"] > 0.95 and scores["clustering_f1"] > 0.9
    assert scores["named_right"] > 0.7 and scores["named_wrong"] == scores["strangers_named"] == 0


@needs_shared
@pytest.mark.slow
@pytest.mark.parametrize("model", ["nns2", "nns3", "nns4"])
def test_the_false_name_rate_holds_under_every_condition(cli, model):
    """Each cell has only 360 trials, so one name in it is tolerated."""
    people = SHARED / "data/photos/people"
    rows = cli("evaluate", model, "--photos", people, "--conditions", "--json").lines
    rates = [[row["strangers_named"], row["strangers_named_if_enrolled_so"]] for row in rows]
    assert len(rows) == 12 and np.max(rates) < 2.5 / 360 and np.mean(rates) < 0.003
