import base64
import io
import random
import uuid
from datetime import date

import cv2
import pytest

from edge_face import Service, Settings
from edge_face.gallery.codec import decode_crop, encode_jpeg
from edge_face.portraits import make_room
from edge_face.web.access_control import AccessPolicy
from edge_face.web.app import create_app
from edge_face.web.compreface.recognition import compute_similarity

from ..gallery.support import make_samples
from ..support import eileen, grace, make_scene
from .synthetic import add_person, add_visit

API = "/api/v1/recognition"


def post_image(client, path, image, **query):
    content = image if isinstance(image, bytes) else encode_jpeg(image)
    data = {"file": (io.BytesIO(content), "image.jpg")}
    return client.post(API + path, data=data, query_string=query)


def add_example(client, subject, image):
    response = post_image(client, "/faces", image, subject=subject)
    assert response.status_code == 201, response.json
    return response.json["image_id"]


def get_error(response):
    assert set(response.json) == {"message", "code"}
    return response.status_code, response.json["code"]


def make_pair():
    return make_scene((grace(), 150), (eileen(), 450))


def test_double_takes_requests(client, recognizer):
    query = {"face_plugins": "undefined", "det_prob_threshold": 0.8}
    assert post_image(client, "/recognize", grace(), **query).json["result"][0]["subjects"] == []
    add_example(client, "grace", grace())
    results = post_image(client, "/recognize", make_pair(), **query).json["result"]
    faces = recognizer.identify(encode_jpeg(make_pair()))
    assert {face.name for face in faces} == {"grace", None}
    for result, face in zip(results, faces, strict=True):
        assert set(result) == {"box", "subjects"}
        (subject,), box = result["subjects"], result["box"]
        assert subject["subject"] == "grace"
        assert subject["similarity"] >= 0.9 if face.name else subject["similarity"] < 0.4
        corners = [box[key] for key in ("x_min", "y_min", "x_max", "y_max")]
        assert corners == pytest.approx([*face.box[:2], *(face.box[:2] + face.box[2:])], abs=1)
    assert get_error(post_image(client, "/recognize", make_room(), **query)) == (400, 28)
    assert client.delete(f"{API}/faces?subject=grace").json == {"deleted": 1}
    assert client.delete(f"{API}/faces?subject=grace").json == {"deleted": 0}


def test_similarity_rises_within_each_range():
    rng = random.Random(0)
    scores = sorted([-1.0, 1.001, *(rng.uniform(-1, 1) for _ in range(200))])
    for is_match, lower, upper in (True, 0.9, 1), (False, 0, 0.399):
        similarities = [compute_similarity(score, is_match) for score in scores]
        assert similarities == sorted(similarities)
        assert lower <= similarities[0] < similarities[-1] <= upper


def test_an_ambiguous_face_is_below_the_unknown_threshold(client):
    for subject in "first", "second":
        add_example(client, subject, grace())
    (result,) = post_image(client, "/recognize", grace(), prediction_count=2).json["result"]
    assert [subject["similarity"] < 0.4 for subject in result["subjects"]] == [True, True]


def test_options_of_recognize(client, recognizer_with_grace):
    for seed in range(7):
        add_person(recognizer_with_grace, f"person {seed}", seed)
    query = {"prediction_count": 6, "status": "True", "face_plugins": "age, landmarks,calculator"}
    response = post_image(client, "/recognize", grace(), **query).json
    (result,) = response["result"]
    similarities = [subject["similarity"] for subject in result["subjects"]]
    assert len(similarities) == 6 and similarities == sorted(similarities, reverse=True)
    assert similarities[0] >= 0.9 and similarities[1] < 0.4
    assert [[type(value) for value in point] for point in result["landmarks"]] == [[int, int]] * 5
    assert len(result["embedding"]) == recognizer_with_grace.models.embedder.info.dimensions
    assert set(result["execution_time"]) == set(response["plugins_versions"])
    both, largest = (
        post_image(client, "/recognize", make_pair(), limit=limit).json["result"]
        for limit in (0, 1)
    )
    assert len(both) == 2 and largest == both[:1]
    assert get_error(post_image(client, "/recognize", grace(), det_prob_threshold=1)) == (400, 28)


def test_a_cropped_face(client, recognizer_with_grace):
    x, y, width, height = recognizer_with_grace.embed(grace())[0].box.astype(int)
    crop = grace()[y : y + height, x : x + width]
    (result,) = post_image(client, "/recognize", crop, detect_faces="false").json["result"]
    assert result["subjects"][0]["similarity"] >= 0.9
    assert 0 <= result["box"]["x_min"] < result["box"]["x_max"] <= width


@pytest.mark.parametrize(
    "encode",
    [
        base64.b64encode,
        base64.encodebytes,
        lambda content: base64.urlsafe_b64encode(content).rstrip(b"="),
        lambda content: b"data:image/jpeg;base64," + base64.b64encode(content),
    ],
)
def test_base64_bodies(client, encode):
    body = {"file": encode(encode_jpeg(grace())).decode()}
    image_id = client.post(f"{API}/faces?subject=Grace", json=body).json["image_id"]
    for path in "/recognize", f"/faces/{image_id}/verify":
        assert client.post(API + path, json=body).json == post_image(client, path, grace()).json


def test_verify(client, recognizer):
    path = f"/faces/{add_example(client, 'Grace', grace())}/verify"
    results = post_image(client, path, make_pair()).json["result"]
    left, right = sorted(results, key=lambda result: result["box"]["x_min"])
    assert left["subject"] == "Grace" and left["similarity"] >= 0.9 and right["similarity"] < 0.4
    recognizer.gallery.set_consent("Grace", None, date(2020, 1, 1))
    assert post_image(client, path, grace()).json["result"][0]["similarity"] < 0.4


def test_examples_are_paged_and_exclude_corrections(client, recognizer):
    add_person(recognizer, "many", 0, sample_count=30)
    image_id = add_example(client, "many", grace())
    assert add_example(client, "MANY", grace()) == image_id
    add_example(client, "other", eileen())
    (correction,) = make_samples(1, is_them=False)
    recognizer.gallery.add_samples("other", [correction])
    first, second = (client.get(f"{API}/faces?subject=many&page={page}").json for page in (0, 1))
    assert len({face["image_id"] for face in first["faces"] + second.pop("faces")}) == 31
    assert second == {"page_number": 1, "page_size": 20, "total_pages": 2, "total_elements": 31}
    assert client.get(f"{API}/faces?size=1").json["total_pages"] == 32
    for query in "subject=nobody", f"page={2**62}":
        assert client.get(f"{API}/faces?{query}").json["faces"] == []
    assert decode_crop(client.get(f"{API}/faces/{image_id}/img").data).shape == (112, 112, 3)
    assert client.get(f"{API}/faces/{correction.uid}/img").data == b""
    assert get_error(client.delete(f"{API}/faces/{correction.uid}")) == (404, 44)


@pytest.mark.parametrize("name", ["Zoë / R&D", str(uuid.UUID(int=7)), "42"])
def test_subjects(client, name):
    response = client.post(f"{API}/subjects", json={"subject": name})
    assert (response.status_code, response.json) == (201, {"subject": name})
    assert get_error(client.post(f"{API}/subjects", json={"subject": name})) == (400, 43)
    assert post_image(client, "/recognize", grace()).json["result"][0]["subjects"] == []
    for image in grace(), cv2.flip(grace(), 1):
        add_example(client, "old", image)
    for old, new, is_updated in ("old", "old", False), ("old", "new", True), ("new", name, True):
        response = client.put(f"{API}/subjects/{old}", json={"subject": new})
        assert response.json == {"updated": is_updated}
    assert client.get(f"{API}/subjects/").json == {"subjects": [name]}
    assert client.get(f"{API}/faces").json["total_elements"] == 2
    assert client.delete(f"{API}/subjects/{name}").json == {"subject": name}
    assert add_example(client, name, grace())


@pytest.mark.parametrize(
    "path",
    [
        "/subjects/Hopper",
        "/subjects",
        "/faces?subject=Hopper",
        "/faces",
        "/faces/{}",
        "/faces/delete",
    ],
)
def test_a_deletion_is_a_forget(client, recognizer, path):
    gallery, image_id = recognizer.gallery, add_example(client, "Hopper", grace())
    crop = gallery.get_sample_crop(image_id)
    add_visit(recognizer, person_id=gallery.get_person_id("Hopper"))
    add_visit(recognizer, face=recognizer.embed(grace())[0])
    if path == "/faces/delete":
        response = client.post(API + path, json=[image_id, "unknown", image_id.upper()])
        assert response.json == [{"image_id": image_id, "subject": "Hopper"}]
    else:
        assert client.delete(API + path.format(image_id)).status_code == 200
    assert gallery.people() == [] and gallery.fetch_value("select count(*) from visits") == 0
    content = b"".join(file.read_bytes() for file in gallery.path.parent.glob("gallery.db*"))
    assert b"Hopper" not in content and crop[-200:] not in content


def test_deleting_one_of_two_examples_keeps_the_subject(client, recognizer):
    image_id, _ = (add_example(client, "Grace", item) for item in (grace(), cv2.flip(grace(), 1)))
    crop = recognizer.gallery.get_sample_crop(image_id)
    assert client.delete(f"{API}/faces/{image_id}").json["subject"] == "Grace"
    assert recognizer.gallery.get_person("Grace").samples == 1
    assert crop[-200:] not in recognizer.gallery.path.read_bytes()


def test_errors_have_comprefaces_codes_and_change_nothing(client, recognizer_with_grace):
    cases = [
        (client.post(f"{API}/recognize"), 400, 34),
        (client.post(f"{API}/recognize", json={}), 400, 5),
        (client.post(f"{API}/recognize", json={"file": "é!"}), 400, 21),
        (client.post(f"{API}/recognize", data="{", content_type="application/json"), 400, 26),
        (post_image(client, "/recognize", b"text"), 400, 21),
        (post_image(client, "/recognize", grace(), limit=-1), 400, 26),
        (post_image(client, "/recognize", grace(), prediction_count=0), 400, 26),
        (post_image(client, "/recognize", grace(), det_prob_threshold="nan"), 400, 26),
        (post_image(client, "/faces", grace()), 400, 33),
        (post_image(client, "/faces", grace(), subject=" "), 400, 26),
        (post_image(client, "/faces", make_room(), subject="x"), 400, 28),
        (post_image(client, "/faces", make_pair(), subject="x"), 400, 31),
        (post_image(client, f"/faces/{uuid.uuid4()}/verify", grace()), 404, 44),
        (client.post(f"{API}/subjects", json={"subject": 1}), 400, 5),
        (client.post(f"{API}/faces/delete", json={}), 400, 26),
        (client.put(f"{API}/subjects/nobody", json={"subject": "x"}), 404, 42),
        (client.delete(f"{API}/subjects/nobody"), 404, 42),
        (client.delete(f"{API}/faces?subject="), 400, 26),
        (client.delete(f"{API}/faces/"), 405, 0),
        (client.delete(f"{API}/subjects/"), 405, 0),
        (client.post("/api/v1/detection/detect"), 404, 0),
    ]
    assert [get_error(case[0]) for case in cases] == [case[1:] for case in cases]
    assert [person.name for person in recognizer_with_grace.gallery.people()] == ["Grace"]


def test_the_key_is_the_token(recognizer):
    policy = AccessPolicy.create("0.0.0.0")
    client = create_app(Service(Settings(), engine=recognizer), policy).test_client()
    assert get_error(client.get(f"{API}/subjects")) == (401, 20)
    assert get_error(client.get(f"{API}/subjects", headers={"x-api-key": "wrong"})) == (401, 10)
    assert client.get(f"{API}/subjects", headers={"x-api-key": policy.token}).status_code == 200
