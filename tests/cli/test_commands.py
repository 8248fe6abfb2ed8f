import csv
import io
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge_face import stage_timing
from edge_face.enrollment import guided_capture
from edge_face.vision import model_file

from ..support import eileen, grace, make_scene, wait_until


def test_the_demo_recognizes_only_the_enrolled_person(cli, tmp_path):
    events = [(line["event"], line["name"]) for line in cli("demo", "--json").lines]
    assert events == [
        ("recognized", "Grace Hopper"),
        ("left", "Grace Hopper"),
        ("unknown", None),
        ("left", None),
    ]
    assert not (tmp_path / "gallery.db").exists()


def test_enroll_identify_rename_forget(cli, media):
    result = cli("identify", media, "--json")
    assert result.err.count("Nobody is enrolled") == 1
    assert [face["name"] for line in result.lines for face in line["faces"]] == [None, None]
    assert cli("enroll", "alice", "--json", media / "grace.avi").lines[0]["name"] == "alice"
    assert cli("rename", "ALICE", "Zoë").status == 0
    stranger, enrolled = (line["faces"][0] for line in cli("identify", media, "--json").lines)
    assert (stranger["name"], enrolled["name"]) == (None, "Zoë")
    assert set(enrolled) == {
        "box",
        "landmarks",
        "name",
        "score",
        "threshold",
        "reason",
    } and np.shape(enrolled["landmarks"]) == (
        5,
        2,
    )
    assert cli("forget", "zoë").status == 0
    assert cli("forget", "zoë").fails_with("Nobody is enrolled as zoë")
    assert cli("people", "--json").out == ""


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("command", ["identify", "embed", "cluster"])
def test_a_batch_reports_an_unreadable_file_and_continues(cli, media, command, threads):
    Path("bad.jpg").write_bytes((media / "grace.jpg").read_bytes()[:3000])
    cv2.imwrite("wall.png", make_scene())
    paths = ["bad.jpg", "./wall.png", "missing.jpg", str(media / "grace.jpg")]
    result = cli(command, *paths, "--json", "--threads", threads)
    assert result.fails_with("bad.jpg")
    lines = {line["path"]: (len(line["faces"]), "error" in line) for line in result.lines}
    assert [lines[path] for path in paths] == [(0, True), (0, False), (0, True), (1, False)]


def test_enrolling_directories_continues_after_an_error(cli, media):
    for name in "grace", "eileen", "empty":
        Path("people", name).mkdir(parents=True)
        if name != "empty":
            shutil.copy(media / f"{name}.jpg", f"people/{name}")
    Path("people/grace/bad.png").touch()
    assert cli("enroll", "--folders", "people").fails_with("bad.png")
    assert [line["name"] for line in cli("people", "--json").lines] == ["eileen", "grace"]


def test_verify_exits_0_1_or_2(cli, media):
    cv2.imwrite("again.jpg", make_scene((grace(), 320)))
    cv2.imwrite("wall.jpg", make_scene())
    same, different, empty = (
        cli("verify", media / "grace.jpg", other, "--json")
        for other in ("again.jpg", media / "eileen.jpg", "wall.jpg")
    )
    assert (same.status, different.status) == (0, 1)
    assert same.lines[0]["distance"] == pytest.approx(2 - 2 * same.lines[0]["score"], abs=1e-3)
    assert empty.fails_with("no face in wall.jpg")


def test_blurred_faces_are_neither_verified_nor_clustered(cli):
    for name, image in ("a.png", grace()), ("b.png", eileen()):
        cv2.imwrite(name, cv2.GaussianBlur(make_scene((image, 320)), (0, 0), 8))
    assert cli("verify", "a.png", "b.png").fails_with("blurred")
    assert [line["faces"][0]["cluster"] for line in cli("cluster", ".", "--json").lines] == [
        None
    ] * 2


def test_cluster_writes_a_sheet_for_each_group(cli, media):
    cv2.imwrite("again.jpg", make_scene((grace(), 320)))
    result = cli("cluster", media, "again.jpg", "--json", "--out", "sheets")
    assert [line["faces"][0]["cluster"] for line in result.lines] == [None, 0, 0]
    assert cv2.imread("sheets/group_000.jpg").shape == (112, 224, 3)
    assert cli("cluster", media, "--people", 9).fails_with("--people")


def test_every_frame_and_save(cli, media, recognizer_with_grace):
    lines = cli(
        "run", "--camera", media / "grace.avi", "--every-frame", "--json", "--save", "out.mp4"
    ).lines
    frames = [line for line in lines if line["event"] == "frame"]
    assert [line["frame"] for line in frames] == list(range(67))
    assert [len(line["faces"]) for line in frames] == [1] * 30 + [0] * 37
    assert cv2.VideoCapture("out.mp4").get(cv2.CAP_PROP_FRAME_COUNT) == 67


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["run", "--camera", "97"], "returned no frame"),
        (["enroll", "a", "--camera", "picam:0"], "python3-picamera2"),
        (["enroll"], "either a name"),
        (["enroll", "a", "."], "no photos or videos"),
        (["enroll", "--folders", "none"], "No such file"),
        (["identify", "."], "no photos"),
        (["people", "--gallery", "."], "Check that it is a file"),
        (["export", "backup"], "no gallery"),
        (["events", "--since", "soon"], "not a time"),
        (["run", "--region", "10,10,200,200"], "fractions"),
        (["run", "--false-name-rate", "nan"], "between"),
    ],
)
def test_invalid_input_gets_one_message(cli, argv, message):
    assert cli(*argv).fails_with(message)


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["--show"], "--web"),
        (["--save", "clip.avi"], "overwrite"),
        (["--save", "none/a.mp4"], "Cannot write"),
        (["--on-event", "no-such-program"], "not a program"),
        (["--mqtt", "tcp://127.0.0.1"], "mqtt://"),
        (["--web", "a b"], "HOST:PORT"),
    ],
)
def test_an_invalid_output_is_refused(cli, media, argv, message):
    shutil.copy(media / "grace.avi", "clip.avi")
    assert cli("run", "--camera", "clip.avi", *argv).fails_with(message)
    assert Path("clip.avi").read_bytes() == (media / "grace.avi").read_bytes()


def test_events_as_json_table_and_safe_csv(cli, media):
    cli("enroll", "=cmd()", media / "grace.jpg")
    printed_events = cli("run", "--camera", media / "grace.avi", "--json", "--name", "door").lines
    cli("run", "--camera", media / "eileen.avi")
    logged_events = cli("events", "--json", "--name", "=CMD()", "--since", "1h").lines
    assert logged_events == [line | {"camera": "door"} for line in printed_events]
    assert cli("events", "--json", "--until", "2001-01-01").lines == []
    assert len(cli("events").out.splitlines()) == 5
    assert [row["name"] for row in csv.DictReader(io.StringIO(cli("events", "--csv").out))] == [
        "'=cmd()"
    ] * 2 + [""] * 2
    cli("forget", "=cmd()")
    assert [line["event"] for line in cli("events", "--json").lines] == ["unknown", "left"]


def test_enroll_uses_the_camera_of_a_running_service(camera, start_run, cli, monkeypatch):
    camera.image = make_scene((grace(), 320))
    process = start_run("--camera", camera.url)
    monkeypatch.setattr(guided_capture, "POSE_SECONDS", 0.3)
    assert "Using the camera of the running" in cli("enroll", "alice").err
    assert wait_until(lambda: ("recognized", "alice") in process.get_events())


def test_bench_times_every_embedder_and_ignores_compiled_files(cli, monkeypatch):
    shutil.copytree(model_file.MODELS, "models", ignore=shutil.ignore_patterns("*.pt"))
    Path("models/nns2_edgetpu.tflite").write_bytes(b"compiled")
    monkeypatch.setattr(model_file, "MODELS", Path("models"))
    monkeypatch.setattr(stage_timing, "measure_milliseconds", lambda function: 0.01)
    files = sorted(model_file.bundled_models("embedder"), key=lambda file: file.info.multiply_adds)
    result = cli("bench")
    assert all(f"| embed with {file.info.name} on the CPU" in result.out for file in files)
    assert result.err.endswith(f"--model {files[-1].info.name}\n")
    monkeypatch.setattr(stage_timing, "measure_milliseconds", lambda function: 1000)
    assert cli("bench").err.endswith(f"--model {files[0].info.name}\n")
