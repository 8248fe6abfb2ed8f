import json
import re
from contextlib import closing
from pathlib import Path

import pytest

from edge_face import Service, Settings
from edge_face.capture.video import VideoFile
from edge_face.cli.main import cli as command_group
from edge_face.toolchain.benchmark import command, streams, survey
from edge_face.toolchain.benchmark.inputs import make_synthetic_gallery
from edge_face.toolchain.benchmark.runner import BenchmarkOptions, Runner
from edge_face.toolchain.benchmark.survey import api_calls
from edge_face.web.app import create_app

from ..support import SHARED, needs_shared

REQUIRED_OPTIONS = "--peers", ".", "--people", "."


@pytest.fixture
def runner(media, monkeypatch, tmp_path):
    monkeypatch.setattr(Runner, "enroll_people", lambda _: None)
    options = BenchmarkOptions(Path(), Path(), media / "grace.avi", None, None, None, (), None, 1)
    return Runner(options, tmp_path)


def test_only_takes_several_parts(cli, monkeypatch):
    monkeypatch.setattr(command, "Runner", lambda *_: None)
    monkeypatch.setattr(survey, "SurveyInputs", lambda _: None)
    for name in survey.PARTS:
        monkeypatch.setitem(survey.PARTS, name, lambda _, name=name: [(name,)])
    result = cli("benchmark", *REQUIRED_OPTIONS, "--only", "run", "enrolment", "--survey", ".")
    assert result.out.splitlines()[2:] == ["| run |", "| enrollment |"]


def test_a_part_without_its_option_is_an_error(cli):
    result = cli("benchmark", *REQUIRED_OPTIONS, "--scale", "--only", "idle")
    assert result.status == 2 and "the part idle. They enable: scale." in result.err


def test_an_interrupted_input_is_not_cached(runner):
    def write_and_fail(path):
        path.write_text("partial")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        runner.get_input("a.txt", Path(), write_and_fail)
    for text in "first", "second":
        path = runner.get_input("a.txt", Path(), lambda path, text=text: path.write_text(text))
        assert path.read_text() == "first"


def test_the_idle_stream_is_still_and_then_moves(runner, monkeypatch):
    monkeypatch.setattr(streams, "FULL_HD", (160, 96))
    monkeypatch.setattr(streams, "BUSY_SECONDS", 1)
    with closing(VideoFile(str(streams.get_stream(runner, 6)))) as source:
        frames = [(frame.timestamp, frame.image.astype(float)) for frame in source]
    differences = [abs(image - frames[0][1]).mean() for _, image in frames]
    assert len(frames) == 7 * 30 and frames[180][0] == pytest.approx(6)
    assert max(differences[:180]) < 4 < differences[-1]


def test_the_survey_times_every_route(media, recognizer, capfd):
    gallery = make_synthetic_gallery(Path("synthetic.db"), 4, 20)
    api_calls.main(str(gallery), media / "grace.jpg")
    timed_routes = {json.loads(line)["call"] for line in capfd.readouterr().out.splitlines()}
    routes = {
        f"{method} {re.sub('<.*?>', 'ID', rule.rule)}"
        for rule in create_app(Service(Settings(), engine=recognizer)).url_map.iter_rules()
        for method in rule.methods - {"HEAD", "OPTIONS"}
        if rule.rule.startswith("/api")
    }
    assert routes - timed_routes == {"POST /api/people/camera"}


@needs_shared
@pytest.mark.slow
def test_the_benchmark_times_both_implementations(cli, people, media, monkeypatch):
    monkeypatch.setattr(streams, "FULL_HD", (640, 360))
    inputs = "--people", people, "--photos", people, "--video", media / "grace.avi"
    result = cli("benchmark", "--peers", SHARED / "peers", *inputs, "--repeats", 1)
    assert result.out.count("the peer takes") == 6, result.err
    assert "of decoding" in result.out and "8 x 10 busy seconds" in result.out


@needs_shared
@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_the_survey_covers_every_command(cli, media):
    people = SHARED / "data/photos/people"
    argv = "--peers", SHARED / "peers", "--people", people, "--video", media / "grace.avi"
    result = cli("benchmark", *argv, "--survey", people, "--repeats", 1)
    assert result.status == 0, result.err
    untimed = [name for name in command_group.list_commands(None) if f"| `{name}" not in result.out]
    assert untimed == ["serve", "compile"]
