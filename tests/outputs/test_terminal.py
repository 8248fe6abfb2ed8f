import json
import os

import pytest

from edge_face.outputs.terminal import Terminal, describe_event

from .support import ALICE, Person, make_event, make_visit


@pytest.mark.parametrize(
    ("kind", "person", "reason", "expected"),
    [
        ("recognized", ALICE, None, "alice is here (score 0.50)"),
        ("left", ALICE, None, "alice left"),
        ("unknown", None, "no_match", "a stranger is here (reason: no_match)"),
        ("left", None, "no_match", "a stranger left"),
        ("inconclusive", None, "too_dark", "someone was not seen well enough (reason: too_dark)"),
        ("left", None, "too_dark", "someone left"),
        ("spoof", None, "spoof", "a photo or screen is here (reason: spoof)"),
        ("left", None, "spoof", "a photo or screen left"),
    ],
)
def test_line_gives_the_outcome_and_reason(kind, person, reason, expected):
    event = make_event(kind, person=person, reason=reason)
    assert describe_event(event.to_json()).endswith(f"  visit 1: {expected}")


def test_control_characters_are_escaped(capfd):
    visit = make_visit(1, Person(1, "a\x1b[2J\u202e", "key"), camera="door\n\x07")
    Terminal(False, False, show_camera=True).handle_result(visit)
    lines = capfd.readouterr().out.splitlines()
    assert len(lines) == 2 and all(line.isprintable() and "door" in line for line in lines)


@pytest.mark.parametrize("as_json", [False, True])
def test_journal_gets_names_only_on_request(as_json, capfd, monkeypatch):
    def print_visit(print_names):
        Terminal(as_json, False, print_names).handle_result(make_visit(1, ALICE))
        return capfd.readouterr().out

    monkeypatch.setenv("JOURNAL_STREAM", "0:0")  # Inherited, but standard output is elsewhere.
    assert "alice" in print_visit(None)
    monkeypatch.setenv("JOURNAL_STREAM", f"{os.fstat(1).st_dev}:{os.fstat(1).st_ino}")
    assert "alice" in print_visit(True)
    lines = print_visit(None).splitlines()
    assert len(lines) == 2 and "alice" not in str(lines)
    assert all(
        json.loads(line)["is_name_hidden"] if as_json else "enrolled" in line for line in lines
    )
