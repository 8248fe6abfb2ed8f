"""Addresses, host names, origins, the token and the links."""

import base64
import json
import re
import socket
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest

from edge_face import Service, Settings
from edge_face.errors import SettingsError
from edge_face.web.access_control import AccessPolicy, is_loopback, load_token
from edge_face.web.app import create_app
from edge_face.web.links import format_qr_code, list_links
from edge_face.web.server import parse_address

from ..support import is_private

PROXY = "door.example.com"


@pytest.fixture
def make_client(recognizer, monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "pi")

    def make_client(*arguments):
        app = create_app(Service(Settings(), engine=recognizer), AccessPolicy.create(*arguments))
        return app.test_client()

    return make_client


@pytest.fixture
def fake_adapters(monkeypatch):
    addresses = {
        "lo": ["127.0.0.1", ("::1", 0, 0)],
        "docker0": ["172.17.0.1"],
        "tailscale0": ["100.64.0.7"],
        "wlan0": ["192.168.1.20", ("fe80::1", 0, 3), ("fd00::20", 0, 0)],
    }
    adapters = [
        SimpleNamespace(name=name, ips=[SimpleNamespace(ip=ip) for ip in ips])
        for name, ips in addresses.items()
    ]
    monkeypatch.setattr("ifaddr.get_adapters", lambda: adapters)
    monkeypatch.setattr(socket, "gethostname", lambda: "pi")


def get_code(client, **headers):
    headers = {key.replace("_", "-"): value for key, value in headers.items()}
    headers["Authorization"] = f"Bearer {load_token()}"
    return client.get("/api/people", headers=headers).json.get("code")


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("", ("127.0.0.1", 8080)),
        ("9", ("127.0.0.1", 9)),
        (":9", ("127.0.0.1", 9)),
        ("0.0.0.0", ("0.0.0.0", 8080)),
        ("[::1]:9", ("::1", 9)),
    ],
)
def test_parse_address(text, address):
    assert parse_address(text) == address
    assert is_loopback(address[0]) == (text != "0.0.0.0")


@pytest.mark.parametrize("value", ["*", "*.example.com", f"https://{PROXY}", f"{PROXY}/x", True])
def test_web_hosts_takes_only_exact_names(value):
    assert Settings(web_hosts=" Door.example.com:8443, pi").web_hosts == (f"{PROXY}:8443", "pi")
    with pytest.raises(SettingsError, match="web_hosts"):
        Settings(web_hosts=value)


def test_on_loopback_other_hosts_origins_and_proxies_are_refused(client):
    assert get_code(client, Origin="http://localhost") is None
    assert get_code(client, Host=PROXY) == "host_not_allowed"
    assert get_code(client, X_Forwarded_For="192.168.1.9") == "host_not_allowed"
    for origin in f"http://{PROXY}", "null", "http://localhost:9":
        assert get_code(client, Origin=origin) == "origin_not_allowed"
    response = client.get("/", headers={"Host": PROXY})
    assert response.status_code == 403 and "web_hosts" in response.text
    assert response.mimetype == "text/html"


def test_only_static_files_may_be_cached(client):
    script_path = re.search(r'src="\.(\S+main\.js)"', client.get("/").text)[1]
    assert client.get(script_path).cache_control.immutable
    for path in "/", "/api/people", f"{script_path}.missing":
        assert client.get(path).cache_control.no_store


def test_the_devices_own_names_are_allowed(make_client):
    client = make_client("0.0.0.0")
    for host in "pi", "PI.local:8080", "pi.fritz.box", "pi.lan.", "192.168.1.20:8080", "[fd00::2]":
        assert get_code(client, Host=host) is None
    for host in "pi.example.com", "other.fritz.box", PROXY:
        assert get_code(client, Host=host) == "host_not_allowed"


def test_a_proxy_on_loopback_needs_its_name_and_the_token(make_client):
    client = make_client("127.0.0.1", (PROXY,))
    assert client.get("/api/people").status_code == 401
    for host in PROXY, "127.0.0.1:8080":
        assert get_code(client, Host=host, Origin=f"https://{PROXY}") is None
    assert get_code(client, Host=PROXY, Origin=f"https://{PROXY}:9") == "origin_not_allowed"
    response = client.get(f"/?token={load_token()}", headers={"X-Forwarded-Proto": "https"})
    assert response.location == "./" and "Secure" in response.headers["Set-Cookie"]
    for page_url, count in (f"https://{PROXY}/faces/", 1), (f"https://{PROXY}.example/", 0):
        links = client.get("/api/links", query_string={"page_url": page_url}).json["links"]
        assert [link["url"] for link in links] == [f"{page_url}?token={load_token()}"] * count


def test_beyond_loopback_every_route_needs_the_token(make_client, tmp_path):
    client, token = make_client("0.0.0.0"), load_token()
    assert token == load_token() and is_private(tmp_path / "data/edge-face/web-token")
    for rule in client.application.url_map.iter_rules():
        path = rule.build(dict.fromkeys(rule.arguments, 1), append_unknown=False)[1]
        for method in rule.methods:
            assert client.open(path, method=method, query_string={"token": "é"}).status_code == 401
    assert client.get("/api/people").json["code"] == "unauthorized"
    assert client.get("/api/people", headers={"X-Api-Key": token}).status_code == 200
    assert client.get(f"/?token={token}").status_code == 302
    assert client.get("/api/people").status_code == 200


@pytest.mark.parametrize(
    ("bound_host", "hosts"),
    [
        ("0.0.0.0", ["192.168.1.20", "100.64.0.7", "pi.local"]),
        ("::", ["[fd00::20]", "pi.local"]),
        ("192.168.1.20", ["192.168.1.20"]),
    ],
)
def test_links_by_address_come_first(fake_adapters, bound_host, hosts):
    links = list_links(AccessPolicy(bound_host, token="t"), 80)
    assert links == [f"http://{host}:80/?token=t" for host in hosts]


def test_both_qr_codes_hold_the_link(make_client, fake_adapters, monkeypatch):
    # OpenCV's decoder fails on a few valid codes, so the token is not random.
    monkeypatch.setattr("edge_face.web.access_control.load_token", lambda: "t" * 32)
    link = make_client("0.0.0.0").get(f"/api/links?token={'t' * 32}").json["links"][0]
    png = np.frombuffer(base64.b64decode(link["qr_code"].partition(",")[2]), np.uint8)
    pixels = {"█": (255, 255), "▀": (255, 0), "▄": (0, 255), " ": (0, 0)}
    lines = format_qr_code(link["url"]).splitlines()
    terminal = np.vstack([np.uint8([pixels[character] for character in line]).T for line in lines])
    for image in cv2.imdecode(png, 0), np.kron(terminal[:-1], np.ones((8, 8), np.uint8)):
        assert cv2.QRCodeDetector().detectAndDecode(image)[0] == link["url"]


def test_the_server_keeps_proxy_headers_and_refuses_an_oversized_body_in_json(serve):
    address = urlsplit(serve().url).netloc
    for headers, status, code in (
        ({"X-Forwarded-For": "192.168.1.9"}, 403, "host_not_allowed"),
        ({"Content-Length": str(65 << 20)}, 413, "request_entity_too_large"),
    ):
        connection = HTTPConnection(address, timeout=30)
        connection.request("POST", "/api/people/photos", headers=headers)
        response = connection.getresponse()
        assert (response.status, json.load(response)["code"]) == (status, code)
        connection.close()
