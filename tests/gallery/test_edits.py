import pytest

from edge_face.enrollment.corrections import Corrections
from edge_face.errors import AlreadyEnrolledError, PersonError
from edge_face.gallery.visit_recorder import VisitRecorder
from edge_face.gallery.visit_records import VisitFilter

from ..support import eileen, grace, make_scene
from .support import list_names, make_event, read_state, record_visit, to_visit_face


@pytest.fixture
def corrections(recognizer):
    return Corrections(recognizer.index_cache)


@pytest.fixture
def log_visit(recognizer, model):
    recorder = VisitRecorder(recognizer.gallery, model)

    def log_visit(image, name=None, count=1):
        face = to_visit_face(recognizer.embed(image)[0])
        person_id = name and recognizer.gallery.get_person_id(name)
        return [record_visit(recorder, person_id=person_id, face=face) for _ in range(count)]

    return log_visit


def make_door_image():
    return make_scene((grace(), 320))


@pytest.mark.parametrize("remedy", ["enroll", "name the visit", "undo", "command"])
def test_a_mistaken_correction_is_overruled_by_a_later_action(
    recognizer_with_grace, corrections, log_visit, cli, remedy
):
    recognizer, image = recognizer_with_grace, make_door_image()
    (visit_id,) = log_visit(image, "Grace")
    edit_id = corrections.reject_name(visit_id)
    assert recognizer.identify(image)[0].name is corrections.log.get_visit(visit_id).name is None
    if remedy == "enroll":
        assert recognizer.enroll("Grace", grace()).removed_correction_count == 1
    elif remedy == "name the visit":
        corrections.name_visits([visit_id], "Grace")
    elif remedy == "undo":
        corrections.undo(edit_id)
    else:
        (record,) = cli("corrections", "grace", "--json").lines
        assert cli("corrections", "--undo", record["id"]).status == 0
    assert recognizer.identify(image)[0].name == "Grace"
    assert corrections.log.get_visit(visit_id).name == (None if remedy == "enroll" else "Grace")


def test_enrolling_keeps_the_correction_of_another_face(
    recognizer_with_grace, corrections, log_visit
):
    corrections.reject_name(*log_visit(eileen(), "Grace"))
    recognizer_with_grace.enroll("Grace", make_door_image())
    assert len(recognizer_with_grace.gallery.list_samples("Grace", is_them=False)) == 1


def test_a_wrong_name_is_replaced_in_one_step_and_undone(
    recognizer_with_grace, corrections, log_visit
):
    gallery, image = recognizer_with_grace.gallery, make_door_image()
    visit_ids, state = log_visit(image, "Grace"), read_state(gallery)
    edit_id = corrections.name_visits(visit_ids, "Twin").edit_id
    assert corrections.log.get_visit(*visit_ids).name == "Twin"
    assert recognizer_with_grace.identify(image)[0].name != "Grace"
    corrections.undo(edit_id)
    assert (read_state(gallery), corrections.log.get_visit(*visit_ids).name) == (state, "Grace")
    with pytest.raises(PersonError, match="already undone"):
        corrections.undo(edit_id)


def test_a_rejected_naming_changes_nothing(recognizer_with_grace, corrections, log_visit):
    visit_ids = log_visit(make_door_image())
    with pytest.raises(AlreadyEnrolledError):
        corrections.name_visits(visit_ids, "Twin")
    assert list_names(recognizer_with_grace.gallery) == [("Grace", 1)]


def test_naming_covers_every_visit_and_its_arrival(corrections, log_visit, cli):
    corrections.name_visits(log_visit(eileen(), count=14), "Eileen")
    events = cli("events", "--name", "eileen", "--json").lines
    assert [(event["event"], event["name"]) for event in events] == [
        ("unknown", "Eileen"),
        ("left", "Eileen"),
    ] * 14


def test_undoing_a_correction_restores_the_sample_that_it_replaced(
    recognizer, corrections, log_visit
):
    visit_ids = log_visit(eileen())
    corrections.name_visits(visit_ids, "Eileen")
    corrections.undo(corrections.reject_name(*visit_ids))
    assert recognizer.identify(eileen())[0].name == "Eileen"


def test_a_later_event_does_not_revert_a_correction(
    recognizer_with_grace, corrections, log_visit, model
):
    gallery, (visit_id,) = recognizer_with_grace.gallery, log_visit(eileen(), "Grace")
    corrections.reject_name(visit_id)
    event = make_event("left", visit_id)
    VisitRecorder(gallery, model).record_event(event, person_id=gallery.get_person_id("Grace"))
    assert corrections.log.get_visit(visit_id).name is None


def test_groups_are_split_and_dismissed(corrections, log_visit):
    def list_group_sizes():
        visits = corrections.log.list_visits(VisitFilter(is_named=False, is_dismissed=False))
        return [len(group) for group in corrections.group_visits(visits)]

    assert list_group_sizes() == []
    visit_ids, other_ids = log_visit(grace(), count=5), log_visit(eileen())
    assert list_group_sizes() == [5, 1]
    corrections.split_visits(visit_ids[:2])
    edit_id = corrections.dismiss_visits(other_ids)
    assert list_group_sizes() == [3, 2]
    corrections.undo(edit_id)
    assert list_group_sizes() == [3, 2, 1]
