import unicodedata
from datetime import date

import pytest

from edge_face.errors import AmbiguousNameError, PersonError, PersonNotFoundError
from edge_face.gallery.visit_recorder import VisitRecorder
from edge_face.gallery.visits import VisitLog

from .support import list_names, make_samples, record_visit


def test_every_spelling_of_a_name_is_one_person(gallery):
    decomposed = unicodedata.normalize("NFD", "ZOË\u00a0O'NEIL")
    for name in "Zoë  O'Neil", " zoë o'neil ", decomposed, "\ufeffZoë O'Neil":
        gallery.add_samples(name, make_samples(1))
    assert list_names(gallery) == [("Zoë O'Neil", 4)]


@pytest.mark.parametrize("name", ["../a/b", '"; drop table people; --', "李 明", "%", "<b>", "1"])
def test_any_text_is_a_name(gallery, name):
    gallery.add_samples("other", make_samples())
    gallery.add_samples(name, make_samples())
    assert [person.name for person in gallery.list_people(name)] == [name]
    gallery.forget(name)
    assert list_names(gallery) == [("other", 3)]


@pytest.mark.parametrize("name", ["", " \t", "\u200b", "a" * 201, "a\x1b[2J", "\udcff"])
def test_invalid_names_are_rejected(gallery, name):
    with pytest.raises(PersonError):
        gallery.add_samples(name, make_samples())


def test_search_ignores_case_and_accents_and_is_paged(gallery):
    for name in "Zoë", "Zoe B", "Søren", "Łukasz":
        gallery.create_person(name)
    assert [gallery.count_people(text) for text in ("zoe", "ZOË", "soren", "luk", "x")] == [
        2,
        2,
        1,
        1,
        0,
    ]
    assert [person.name for person in gallery.list_people("zoe", limit=1, offset=1)] == ["Zoë"]


def test_rename_keeps_the_ids_and_never_merges(gallery):
    for name in "a", "b":
        gallery.add_samples(name, make_samples())
    before = gallery.get_person("a")
    with pytest.raises(PersonError, match="Someone else"):
        gallery.rename("a", "B")
    gallery.rename(before.uid.upper(), "c")
    after = gallery.get_person("c")
    assert (after.id, after.uid, after.entity_key) == (before.id, before.uid, before.entity_key)


def test_a_shared_name_is_an_error_that_lists_the_ids(gallery):
    uids = [gallery.get_person(gallery.create_person("Sam")).uid for _ in range(2)]
    for action in gallery.forget, lambda name: gallery.add_samples(name, make_samples()):
        with pytest.raises(AmbiguousNameError, match=", ".join(uids)):
            action("sam")
    gallery.forget(uids[0])
    assert gallery.get_person("sam").uid == uids[1]
    with pytest.raises(PersonNotFoundError):
        gallery.add_samples(uids[0], make_samples())


def test_merge_moves_samples_and_visits_and_the_old_ids_still_resolve(gallery, model):
    shared = make_samples(1)
    gallery.add_samples("source", shared + make_samples(2))
    gallery.add_samples("target", make_samples(1))
    gallery.add_samples("target", [type(shared[0])(shared[0].crop, 1, is_them=False)])
    source, target = gallery.people()
    recorder = VisitRecorder(gallery, model)
    record_visit(recorder, person_id=source.id)
    merged = gallery.merge("source", "target")
    record_visit(recorder, person_id=source.id)
    assert (merged.uid, list_names(gallery)) == (target.uid, [("target", 4)])
    assert gallery.list_samples("target", is_them=False) == []
    assert gallery.get_person_id(source.uid) == gallery.get_person_id(source.id) == target.id
    assert [visit.name for visit in VisitLog(gallery).list_visits()] == ["target"] * 2
    with pytest.raises(PersonError, match="both target"):
        gallery.merge(source.uid, "target")


def test_the_last_sample_is_not_removed(gallery):
    first_id, last_id = gallery.add_samples("a", make_samples(2))
    gallery.remove_sample(gallery.get_sample(first_id).uid)
    with pytest.raises(PersonError, match="only sample"):
        gallery.remove_sample(last_id)


def test_consent_is_stored_and_cleared(gallery):
    gallery.add_samples("a", make_samples())
    gallery.set_consent("a", "Form 7", date(2030, 3, 31))
    person = gallery.get_person("a")
    assert (person.consent_note, person.consent_expiry) == ("Form 7", date(2030, 3, 31))
    gallery.set_consent("a", None, None)
    assert gallery.get_person("a").consent_expiry is None
