import shlex
from datetime import date, timedelta

import cv2
import pytest

from edge_face import assess_enrollment, audit_gallery
from edge_face.enrollment.audit import MAX_FINDINGS_PER_KIND
from edge_face.enrollment.identity_checks import LOOK_ALIKE_RATE
from edge_face.gallery.template import Template

from ..support import crop_head, grace


@pytest.fixture
def run_doctor(cli, media):
    def run_doctor():
        result = cli("doctor", "--camera", media / "grace.avi", "--json")
        return result.status, [line for line in result.lines if line["check"] == "enrollments"]

    return run_doctor


@pytest.mark.parametrize(
    ("count", "options", "expected"),
    [
        (5, {}, ()),
        (2, {}, ("few_samples",)),
        (5, {"quality": 0.35}, ("low_quality",)),
        (12, {"cosine": 0.99}, ("similar_poses",)),
    ],
)
def test_weaknesses(recognizer, faces, enroll, count, options, expected):
    state = enroll("alice", faces.draw_identity(), count, **options).state
    assert (state.weaknesses, state.status) == (expected, "weak" if expected else "good")
    assert bool(state.advice) == bool(expected)
    assert assess_enrollment(recognizer.gallery, "alice") == state


def test_one_small_photo_is_reported_as_weak_everywhere(cli, run_doctor):
    cv2.imwrite("small.png", cv2.resize(crop_head(grace()), (70, 84), interpolation=cv2.INTER_AREA))
    texts = [
        cli("enroll", "alice", "small.png").err,
        cli("people").out,
        cli("people", "alice").out,
    ]
    status, (finding,) = run_doctor()
    assert (status, finding["level"]) == (0, "warning")
    for text in (*texts, finding["detail"]):
        assert "weak" in text and "more samples" in text and "camera" in text


def test_a_person_without_samples_is_weak(recognizer):
    recognizer.gallery.create_person("alice")
    assert audit_gallery(recognizer.gallery).counts == {"weak_enrollment": 1}


@pytest.mark.parametrize("name", ["alice", "-o'neil; x", "$(a b)"])
def test_the_printed_commands_fix_each_error(recognizer, cli, faces, enroll, run_doctor, name):
    first, second, third, fourth = (faces.draw_identity() for _ in range(4))
    own_ids = enroll(name, first, 5).sample_ids
    enroll(name, second, 2)
    enroll("bob", third, 4)
    enroll("robert", third, 4)
    enroll("carol", fourth, 4)
    recognizer.gallery.set_consent("carol", None, date.today() - timedelta(1))
    status, findings = run_doctor()
    kinds = {finding["kind"] for finding in findings}
    assert (status, kinds) == (2, {"mixed_faces", "duplicate_person", "expired_consent"})
    for finding in findings:
        assert cli(*shlex.split(finding["command"])[1:]).status == 0
    status, (result,) = run_doctor()
    assert (status, result["level"]) == (0, "ok")
    assert [sample.id for sample in recognizer.gallery.list_samples(name)] == own_ids
    assert {person.name for person in recognizer.gallery.people()} == {name, "bob"}


def test_a_poor_sample_is_no_second_face_and_hides_none(recognizer, faces, enroll):
    enroll("alice", faces.draw_identity(), 6)
    enroll("alice", faces.draw_identity(), 1, quality=0.3)
    assert audit_gallery(recognizer.gallery).findings == []
    expected_ids = enroll("alice", faces.draw_identity(), 2).sample_ids
    (finding,) = audit_gallery(recognizer.gallery).findings
    assert set(expected_ids) <= set(finding.sample_ids) and len(finding.sample_ids) <= 3


def test_look_alikes_are_a_warning(recognizer, faces, enroll):
    identity = faces.draw_identity()
    template = Template(identity, identity * 0, 0.9)
    threshold = recognizer.models.impostors.compute_threshold(
        LOOK_ALIKE_RATE / 8, 5, template, template
    )
    enroll("alice", identity, 12, cosine=0.95)
    enroll("sister", faces.draw_identity(identity, threshold), 12, cosine=0.95)
    (finding,) = audit_gallery(recognizer.gallery).findings
    assert (finding.kind, finding.is_error) == ("look_alikes", False)
    assert finding.command == "edge-face enroll alice && edge-face enroll sister"


def test_a_large_gallery_has_only_its_real_errors_and_a_short_list(recognizer, faces, run_doctor):
    identities, gallery = [faces.draw_identity() for _ in range(600)], recognizer.gallery
    with gallery.write_transaction():
        for number, identity in enumerate([*identities, identities[300]]):
            gallery.add_samples(f"p{number}", faces.draw_samples(identity, 2 + number % 3))
    audit = audit_gallery(gallery, faces.model)
    assert audit.counts == {"duplicate_person": 1, "weak_enrollment": 201}
    assert audit.findings[0].command == "edge-face merge p600 p300"
    assert f"{201 - MAX_FINDINGS_PER_KIND} more" in run_doctor()[1][-1]["detail"]
