"""Times each HTTP route, client included. Run as a module, with GALLERY PHOTO.

The gallery is synthetic, so the visits with an odd id have a name. The photo shows one face.
"""

import http.client
import io
import json
import sys
import time
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import cv2
from werkzeug.test import EnvironBuilder

from .... import CameraSettings, Recognizer, Service, Settings, WebServer
from ....capture.frame import Frame
from ....capture.live import LiveSource
from ....capture.photos import Photo
from ....errors import DataError
from ..inputs import FPS
from .library_calls import time_call

READ_ONLY_PATHS = (
    *("status", "links", "picture.jpg", "frame.jpg", "people", "people/ID", "people/ID/record"),
    *("people/ID/export.zip", "samples/ID.jpg", "findings", "attendance?since=13d", "strangers"),
    *("visits", "visits/history", "visits/cameras", "visits/ID", "visits/ID.jpg"),
)


class _StillCamera:
    is_continuous = True

    def __init__(self, photo: bytes) -> None:
        self._image = Photo(photo).decode()[0]

    def read_frame(self, is_idle: bool, is_requested: bool) -> Frame:
        time.sleep(1 / FPS)
        return Frame.from_image(0, time.monotonic(), self._image)

    def close(self) -> None:
        pass


class _Client:
    def __init__(self, url: str, prefix: str) -> None:
        self._address, self._prefix = urlsplit(url).netloc, prefix

    def send_request(self, route: str, resource_id: object = 1, **body: Any) -> Any:
        """`route` is a method and a path, in which `resource_id` replaces `ID`."""
        method, path = route.split()
        request = EnvironBuilder(method=method, **body).get_request()
        headers = {"Content-Type": request.content_type or "application/octet-stream"}
        target = self._prefix + path.replace("ID", str(resource_id))
        with closing(http.client.HTTPConnection(self._address)) as connection:
            connection.request(method, target, request.get_data(), headers)
            response = connection.getresponse()
            content = response.read()
        if response.status >= http.client.BAD_REQUEST:
            raise DataError(f"{method} {target} gave status {response.status}: {content!r}")
        is_json = response.getheader("Content-Type") == "application/json"
        return json.loads(content) if is_json else content

    def time_request(self, route: str, resource_id: object = 1, **body: Any) -> Any:
        name = route.replace(" ", f" {self._prefix}").partition("?")[0]
        return time_call(name, self.send_request, route, resource_id, **body)


def _make_form(photo: bytes, field: str = "file", **fields: str) -> dict[str, Any]:
    return {field: (io.BytesIO(photo), "photo.jpg"), **fields}


def _time_own_api(client: _Client, photo: bytes) -> None:
    request = client.time_request
    client.send_request("POST /identify", data=photo)  # The first one allocates the tensors.
    for path in READ_ONLY_PATHS:
        request(f"GET /{path}")
    for path in "identify", "visits/search", "visits/export":
        request(f"POST /{path}", data=photo)
    request("POST /people/photos", data=_make_form(photo, "photos", name="someone"))
    draft_id = request("POST /enrollments", json={"name": "someone"})["id"]
    request("POST /enrollments/ID/photos", draft_id, data=photo)
    request("GET /enrollments/ID", draft_id)
    request("POST /enrollments/ID/commit", draft_id, json={"name": "someone"})
    draft_id = client.send_request("POST /enrollments", json={"name": "someone"})["id"]
    request("DELETE /enrollments/ID", draft_id)
    request("POST /people/visits?force=1", json={"name": "a visitor", "visits": [2]})
    request("DELETE /visits/ID/name")
    request("POST /visits/split", json={"visits": [4]})
    request("DELETE /edits/ID", request("POST /visits/dismiss", json={"visits": [4]})["edit_id"])
    request("POST /visits/delete", json={"visits": [4]})
    request("PUT /people/ID/consent", json={"note": "Signed"})
    request("PATCH /people/ID", json={"name": "renamed"})
    request("DELETE /samples/ID")
    request("POST /people/ID/merge", json={"target": 2})
    request("DELETE /people/ID", 2)


def _time_compreface_api(client: _Client, photo: bytes) -> None:
    request = client.time_request
    request("POST /subjects", json={"subject": "first"})
    image_id = request("POST /faces?subject=first", data=_make_form(photo))["image_id"]
    request("POST /recognize", data=_make_form(photo))
    request("POST /faces/ID/verify", image_id, data=_make_form(photo))
    request("GET /faces/ID/img", image_id)
    request("GET /subjects")
    other_id = request("GET /faces")["faces"][0]["image_id"]
    request("PUT /subjects/ID", "first", json={"subject": "second"})
    request("POST /faces/delete", json=[other_id])
    request("DELETE /faces/ID", image_id)
    request("DELETE /faces?subject=someone")
    request("DELETE /subjects/ID", "person%203")
    request("DELETE /subjects")


def main(gallery: str, photo_path: str) -> None:
    """Camera enrollment is omitted, because it always takes ten seconds."""
    cv2.setNumThreads(1)
    photo = Path(photo_path).read_bytes()
    sources: dict[int, Any] = {0: LiveSource(lambda: _StillCamera(photo), "door")}
    # The region excludes the face, so that the camera adds little to the process's CPU time.
    settings = Settings((CameraSettings(name="door", region=(0, 0, 0.05, 0.05)),))
    with (
        Recognizer(gallery, threads=1) as recognizer,
        Service(settings, write_log=False, engine=recognizer, sources=sources) as service,
        WebServer(service, "127.0.0.1:0") as server,
    ):
        _time_own_api(_Client(server.url, "/api"), photo)
        _time_compreface_api(_Client(server.url, "/api/v1/recognition"), photo)


if __name__ == "__main__":
    main(*sys.argv[1:])
