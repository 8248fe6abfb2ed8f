from dataclasses import replace

import pytest

from edge_face.gallery.codec import encode_jpeg
from edge_face.gallery.embedder import create_sample
from edge_face.gallery.visit_recorder import VisitRecorder
from edge_face.gallery.visits import VisitLog

from ..support import eileen, grace, make_scene
from .support import make_event, make_face, make_samples, record_visit, to_visit_face, transfer


@pytest.mark.parametrize("is_remote", [False, True])
def test_forgetting_leaves_no_name_and_no_bytes(gallery, other, tmp_path, is_remote):
    samples = make_samples(60)
    with gallery.write_transaction():
        for index, sample in enumerate(samples):
            gallery.add_samples("Secret Name", [sample])
            gallery.add_samples(f"other {index}", make_samples(1))
    gallery.set_consent("secret name", "Secret note", None)
    if is_remote:
        transfer(gallery, other)
        other.forget("secret name")
        transfer(other, gallery)
    else:
        gallery.forget("secret name")
    content = b"".join(path.read_bytes() for path in tmp_path.glob("*.db*"))
    traces = [b"Secret", b"secret"]
    for sample in samples:
        vector = sample.embeddings["a"].vector
        traces += [sample.crop[:32], sample.crop[-32:], vector[:32], sample.digest.encode()]
    assert not [trace for trace in traces if trace in content]


@pytest.mark.parametrize("is_remote", [False, True])
def test_forgetting_erases_their_face_from_unnamed_visits_and_corrections(
    recognizer_with_grace, other, model, is_remote
):
    gallery = recognizer_with_grace.gallery
    recorder, visit_ids = VisitRecorder(gallery, model), []
    gallery.add_samples("Bob", make_samples())
    for image in make_scene((grace(), 320)), eileen():
        face = recognizer_with_grace.embed(image)[0]
        visit_ids.append(record_visit(recorder, face=to_visit_face(face)))
        sample = create_sample(model, encode_jpeg(face.crop), face.embedding, 1)
        gallery.add_samples("Bob", [replace(sample, is_them=False)])
    record_visit(recorder, person_id=gallery.get_person_id("Grace"), face=make_face(model))
    if is_remote:
        transfer(gallery, other)
        other.forget("Grace")
        (erasure,) = transfer(other, gallery).forgotten
    else:
        erasure = gallery.forget("Grace")
    counts = erasure.sample_count, erasure.correction_count, erasure.visit_count
    assert (*counts, erasure.unnamed_visit_count, erasure.image_count) == (1, 1, 1, 1, 2)
    assert [visit.uid for visit in VisitLog(gallery).list_visits()] == visit_ids[1:]
    assert [info.uid for info in gallery.list_samples("Bob", is_them=False)] == [sample.uid]


def test_a_visit_that_is_open_during_a_forget_is_not_logged(gallery, model):
    recorder, person_id = VisitRecorder(gallery, model), gallery.create_person("a")
    recorder.record_event(make_event("recognized", "named"), person_id=person_id)
    recorder.record_event(make_event("unknown", "unnamed"))
    gallery.forget("a")
    recorder.record_event(make_event("left", "named"), face=make_face(model))
    recorder.record_event(make_event("recognized", "unnamed"), person_id=person_id)
    assert VisitLog(gallery).list_visits() == []
