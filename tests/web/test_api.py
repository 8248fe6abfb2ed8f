"""The JSON API, without a browser."""

import io
import json
import random
import re
from datetime import datetime
from urllib.request import Request, urlopen

import pytest

from edge_face.enrollment import guided_capture
from edge_face.gallery.codec import encode_jpeg
from edge_face.gallery.visits import VisitLog
from edge_face.portraits import make_room
from edge_face.web import drafts
from edge_face.web.responses import make_data_url

from ..support import ROOT, eileen, grace, make_scene
from .synthetic import add_person, add_visit


def test_enrolling_by_upload(client, media):
    def upload(*contents):
        photos = [(io.BytesIO(content), "a.jpg") for content in contents]
        return client.post("/api/people/photos", data={"name": "<i>", "photos": photos})

    assert "a.jpg is not a JPEG" in upload(b"text").json["error"]
    enrollment = upload((media / "grace.jpg").read_bytes(), b"text").json
    assert (enrollment["samples"], len(enrollment["errors"])) == (1, 1)
    assert client.patch("/api/people/1", json={"name": "Zoë"}).status_code == 200
    people = client.get("/api/people?search=ZOE").json["people"]
    assert people == [{"id": 1, "name": "Zoë", "samples": [1]}]
    assert client.get("/api/samples/1.jpg").mimetype == "image/jpeg"
    assert "only sample" in client.delete("/api/samples/1").json["error"]


def test_the_released_camera_routes(serve, camera, monkeypatch):
    monkeypatch.setattr(guided_capture, "POSE_SECONDS", 0.1)
    camera.image = make_scene((grace(), 320))
    url = serve({"Door": camera.url}).url
    request = Request(
        f"{url}api/people/camera", b'{"name": "Grace"}', {"Content-Type": "application/json"}
    )
    assert json.load(urlopen(request))["added"] > 0
    assert urlopen(f"{url}api/picture.jpg").read(2) == b"\xff\xd8"
    status = json.load(urlopen(f"{url}api/status"))
    assert (status["camera"], status["prompt"], len(status["faces"])) == ("Door", None, 1)


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ([], "bad_request"),
        ({}, "bad_request"),
        ({"name": 1, "visits": [1]}, "bad_request"),
        ({"name": "a", "visits": []}, "bad_request"),
        ({"name": "a", "visits": "12"}, "bad_request"),
        ({"name": "a", "visits": [True]}, "bad_request"),
        ({"name": "a", "visits": ["\ud800"]}, "bad_request"),
        ({"name": "a", "visits": [2**70]}, "bad_request"),
        ({"name": "a", "visits": [9]}, "visit_not_found"),
    ],
)
def test_an_invalid_body_gets_a_message_and_a_code(client, body, code):
    response = client.post("/api/people/visits", json=body)
    assert (response.status_code, response.json["code"]) == (400, code) and response.json["error"]


def test_no_input_causes_an_internal_error_or_an_undocumented_code(client, recognizer):
    rng, docs = random.Random(0), [path.read_text() for path in (ROOT / "docs").glob("*.md")]
    add_visit(recognizer, seed=1, person_id=add_person(recognizer, "Alice", 1))
    texts = ["", "1", "-1", "9" * 30, "²_²", "\0", "Zoë", "0001-01-01", "2027-01-31T08:00Z", "_1"]
    values = [*texts, 1, -1, 2**70, 1.5, None, True, [], [1], [[]], {}, "\ud800"]
    keys = [
        *("name", "visits", "target", "camera", "faces", "excluded_photos", "replace", "search"),
        *("limit", "offset", "person", "outcome", "since", "until", "cursor", "details"),
    ]
    for rule in client.application.url_map.iter_rules():
        if not re.match("/api/(?!v1/)", rule.rule):
            continue
        for method in sorted(rule.methods - {"HEAD", "OPTIONS"}) * 12:
            arguments = dict.fromkeys(rule.arguments, 9 if method == "DELETE" else 1)
            response = client.open(
                rule.build(arguments, append_unknown=False)[1],
                method=method,
                query_string={key: rng.choice(texts) for key in rng.sample(keys, 3)},
                json={key: rng.choice(values) for key in rng.sample(keys, 12)},
            )
            assert response.status_code != 500, response.request.url
            if response.status_code >= 400:
                assert any(f"`{response.json['code']}`" in text for text in docs)


def test_rejecting_a_name_and_giving_it_back(client, cli, media, recognizer_with_grace):
    left_event = cli("run", "--camera", media / "grace.avi", "--json").lines[-1]
    (visit,) = client.get("/api/visits").json["named"]
    crops = [client.get(f"/api/visits/{key}.jpg") for key in (visit["id"], left_event["visit_id"])]
    assert crops[0].mimetype == "image/jpeg" and crops[0].data == crops[1].data
    assert client.delete(f"/api/visits/{visit['id']}/name").status_code == 200
    assert client.get("/api/visits").json["named"] == []
    assert "Grace" not in cli("run", "--camera", media / "grace.avi").out
    client.post("/api/people/visits", json={"name": "Grace", "visits": [visit["id"]]})
    assert "Grace" in cli("run", "--camera", media / "grace.avi").out


def test_a_cursor_survives_equal_times_and_deletions(client, recognizer):
    time = datetime.now()
    visit_ids = [add_visit(recognizer, time) for _ in range(6)]
    listed_ids, cursor = [], ""
    while cursor is not None:
        page = client.get(f"/api/visits/history?limit=2&cursor={cursor}").json
        listed_ids, cursor = listed_ids + [v["id"] for v in page["visits"]], page["next_cursor"]
        VisitLog(recognizer.gallery).delete_visits(listed_ids[-1:])
    assert listed_ids == visit_ids[::-1]
    assert client.get("/api/visits/1").status_code == 404


def test_spoofs_and_dismissed_visits_are_not_strangers(client, recognizer):
    visit_ids = [add_visit(recognizer, seed=1, outcome=o) for o in ("unknown", "unknown", "spoof")]
    client.post("/api/visits/dismiss", json={"visits": visit_ids[:1]})
    assert [group["visits"] for group in client.get("/api/strangers").json["groups"]] == [[2]]
    assert len(client.get("/api/visits/history").json["visits"]) == 3


def test_a_draft_stores_only_the_confirmed_faces(client, recognizer_with_grace):
    path = f"/api/enrollments/{client.post('/api/enrollments', json={'name': 'Grace'}).json['id']}"
    for image in eileen(), make_scene((eileen(), 320))[:, ::-1] // 2, make_room():
        client.post(f"{path}/photos", data=encode_jpeg(image))
    assert client.post(f"{path}/commit", json={"name": "Grace", "faces": [0]}).status_code == 400
    conflict = client.post(f"{path}/commit", json={"name": "Grace"}).json
    assert (conflict["code"], conflict["person_id"]) == ("face_mismatch", 1)
    (sample_id,) = client.post(f"{path}/commit", json={"name": "Grace", "faces": [1]}).json[
        "sample_ids"
    ]
    assert make_data_url(client.get(f"/api/samples/{sample_id}.jpg").data) == conflict["faces"][1]
    assert client.get(path).status_code == 404


def test_drafts_are_bounded_and_expire(client, monkeypatch):
    draft_ids = [
        client.post("/api/enrollments", json={"name": "a"}).json["id"]
        for _ in range(drafts.MAX_DRAFTS + 1)
    ]
    assert [client.get(f"/api/enrollments/{key}").status_code for key in draft_ids[:2]] == [
        404,
        200,
    ]
    monkeypatch.setattr(drafts, "DRAFT_TIMEOUT_SECONDS", 0)
    assert client.get(f"/api/enrollments/{draft_ids[-1]}").status_code == 404
