import io
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from edge_face.capture.photos import MAX_UPLOAD_BYTES
from edge_face.gallery.codec import encode_jpeg
from edge_face.portraits import make_room

from ..recipes import read_examples
from ..support import eileen, grace, make_scene

RECOGNIZE = "/api/v1/recognition/recognize"


@pytest.fixture
def door_jpeg(recognizer_with_grace):
    content = encode_jpeg(make_scene((grace(), 150), (eileen(), 450)))
    Path("door.jpg").write_bytes(content)
    return content


@pytest.fixture
def set_stdin(monkeypatch):
    return lambda content: monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))


def connect(server):
    return closing(HTTPConnection(urlsplit(server.url).netloc, timeout=120))


def test_the_documented_requests_to_serve_equal_identify(cli, door_jpeg):
    expected = {"faces": cli("identify", "door.jpg", "--json").lines[0]["faces"]}
    assert {face["name"] for face in expected["faces"]} == {"Grace", None}
    argv = [sys.executable, "-m", "edge_face", "serve", "--web", "127.0.0.1:0"]
    with subprocess.Popen(argv, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = re.search(r"127\.0\.0\.1:\d+", process.stderr.readline())[0]
            for line in read_examples("snapshots", "sh")[1].splitlines():
                command = [*line.replace("127.0.0.1:8080", address).split(), "--noproxy", "*"]
                assert json.loads(subprocess.check_output(command)) == expected
        finally:
            process.terminate()
        assert process.wait() == 0
    assert cli("events", "--json").lines == []


def test_standard_input_equals_the_file(cli, door_jpeg, set_stdin):
    set_stdin(door_jpeg)
    from_file, from_stdin = cli("identify", "door.jpg", "-", "--json").lines
    assert from_stdin == from_file | {"path": "-"}


def test_invalid_standard_input(cli, set_stdin):
    for size, message in (0, "empty"), (9, "is not a JPEG"), (MAX_UPLOAD_BYTES + 1, "64 MB"):
        set_stdin(bytes(size))
        assert (result := cli("identify", "-", "--json")).fails_with(message)
        assert result.lines[0]["faces"] == []
    assert cli("identify", "-", "-").fails_with("only once")


def test_invalid_and_empty_images(client):
    assert client.post("/api/identify", data=encode_jpeg(make_room())).json == {"faces": []}
    wrong_field = {"photo": (io.BytesIO(b"x"), "a.jpg")}
    for data, code in (b"", "missing_image"), (wrong_field, "missing_image"), (b"x", "media_error"):
        response = client.post("/api/identify", data=data)
        assert (response.status_code, response.json["code"]) == (400, code)


def test_an_oversized_request_is_refused_before_its_body(serve):
    server = serve()
    for path, code in ("/api/identify", "request_entity_too_large"), (RECOGNIZE, 0):
        with connect(server) as connection:
            connection.request("POST", path, headers={"Content-Length": str(MAX_UPLOAD_BYTES + 1)})
            response = connection.getresponse()
            assert (response.status, json.load(response)["code"]) == (413, code)


def test_a_request_that_waits_too_long_is_shed(client, monkeypatch):
    monkeypatch.setattr("edge_face.web.uploads.QUEUE_TIMEOUT_SECONDS", 0.01)
    semaphore = client.application.extensions["image_semaphore"]
    while semaphore.acquire(blocking=False):
        pass
    for path, code in ("/api/identify", "overloaded"), (RECOGNIZE, 41):
        response = client.post(path, data=b"x")
        assert (response.status_code, response.json["code"]) == (503, code)
    assert response.headers["Retry-After"] == "1"
    assert client.get("/api/people").status_code == 200


def test_concurrent_requests_get_their_own_results(serve, recognizer_with_grace, monkeypatch):
    monkeypatch.setattr("edge_face.web.uploads.QUEUE_TIMEOUT_SECONDS", 120)
    server, images = serve(), [encode_jpeg(make_scene((item, 320))) for item in (grace(), eileen())]

    def get_name(content):
        with connect(server) as connection:
            connection.request("POST", "/api/identify", content)
            return json.load(connection.getresponse())["faces"][0]["name"]

    with ThreadPoolExecutor(20) as executor:
        assert list(executor.map(get_name, images * 15)) == ["Grace", None] * 15


def test_keep_alive_connections_do_not_lock_out_other_clients(serve):
    server, connection_headers = serve(), set()
    with ExitStack() as stack:
        for _ in range(150):
            connection = stack.enter_context(connect(server))
            connection.request("GET", "/api/people")
            response = connection.getresponse()
            assert json.load(response)["people"] == []
            connection_headers.add(response.getheader("Connection"))
    assert connection_headers == {None, "close"}
