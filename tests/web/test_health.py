import io
import json
import zipfile

from ..support import grace


def read_json(response, name):
    with zipfile.ZipFile(io.BytesIO(response.data)) as archive:
        return json.loads(archive.read(name))


def test_state_consent_and_findings(client, recognizer_with_grace):
    (person,) = client.get("/api/people?details=1").json["people"]
    assert person["enrollment"]["status"] == "weak"
    path, consent = f"/api/people/{person['uid']}", {"note": "Signed", "expiry": "2001-03-31"}
    for invalid in {"expiry": "March"}, {"expiry": 5}, {"note": "a\nb"}, {"note": "\ud800"}:
        assert client.put(f"{path}/consent", json=invalid).status_code == 400
    assert client.put(f"{path}/consent", json=consent).status_code == 200
    record = client.get(f"{path}/record").json
    assert (record["consent_note"], record["enrollment"]["status"]) == ("Signed", "expired")
    (finding,) = client.get("/api/findings").json["findings"]
    assert (finding["kind"], finding["person_ids"]) == ("expired_consent", [person["id"]])
    assert recognizer_with_grace.identify(grace())[0].name is None
    client.put(f"{path}/consent", json={})
    assert recognizer_with_grace.identify(grace())[0].name == "Grace"


def test_a_persons_export(client, recognizer):
    name = 'Zoë "/..\\'
    response = client.get(f"/api/people/{recognizer.enroll(name, grace()).person_id}/export.zip")
    assert read_json(response, "person.json")["name"] == name
    assert response.headers["Content-Disposition"].startswith("attachment")
    assert client.get("/api/people/99/export.zip").status_code == 404


def test_a_visitor_is_found_exported_and_erased(client, recognizer_with_grace, cli, media):
    for name in "grace", "eileen":
        cli("run", "--camera", media / f"{name}.avi")
    photo = (media / "eileen.jpg").read_bytes()
    (visit,) = client.post("/api/visits/search", data=photo).json["visits"]
    assert (visit["name"], visit["nearest_name"]) == (None, "Grace") and visit["advice"]
    response = client.post("/api/visits/export", data={"file": (io.BytesIO(photo), "a.jpg")})
    assert [item["visit_id"] for item in read_json(response, "visits.json")] == [visit["visit_id"]]
    assert client.post("/api/visits/search", data=b"text").json["code"] == "media_error"
    body = {"visits": [visit["id"]], "corrections": [1]}
    assert "not a correction" in client.post("/api/visits/delete", json=body).json["error"]
    assert (
        client.post("/api/visits/delete", json=body | {"corrections": []}).json["visit_count"] == 1
    )
    assert [item["name"] for item in client.get("/api/visits/history").json["visits"]] == ["Grace"]
