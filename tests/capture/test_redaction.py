import random
from urllib.parse import unquote, urlsplit

import pytest

from edge_face.capture.redaction import escape_userinfo, may_contain_credentials, redact_credentials
from edge_face.capture.sources import open_source
from edge_face.errors import EdgeFaceError


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("0", "0"),
        ("clips/a@b.mp4", "clips/a@b.mp4"),
        ("rtsp://cam:554", "rtsp://cam:554"),
        ("rtsp://u:p@ss@cam:554/live", "rtsp://cam:554"),
        ("rtsp://cam:554/user=a&password=b", "rtsp://cam:554"),
        ("http://[fe80::1]:80?pwd=b", "http://[fe80::1]:80"),
        (
            "mqtt://u:p@broker/frigate/door/person/snapshot",
            "mqtt://broker/frigate/door/person/snapshot",
        ),
        ("mqtt://broker/door?password=b", "mqtt://broker/door"),
        ("rtsp://cam:554?user=a&pwd=b@c", "rtsp://..."),
        ("rtsp://admin:secret", "rtsp://..."),
        ("admin:secret@cam/live", "...@cam"),
        ("rtsp:/admin:secret@cam/live", "...@cam"),
    ],
)
def test_only_scheme_host_and_topic_are_shown(address, expected):
    assert redact_credentials(address) == expected
    assert may_contain_credentials(address) == (address != expected)


def test_no_part_of_a_random_password_is_shown():
    rng = random.Random(0)
    for _ in range(2000):
        password = "".join(rng.choices(["XY", "77", *"#/?@:=&%[] "], k=rng.randint(1, 6)))
        for template in (
            "rtsp://u:{}@cam/a",
            "http://cam/a?p={}",
            "rtsp://cam/{}/a",
            "mqtt://u:{}@b/t",
        ):
            redacted = redact_credentials(template.format(password))
            assert "XY" not in redacted and "77" not in redacted, password


@pytest.mark.parametrize(
    ("typed", "expected"),
    [("a#b/c?d@e", "a#b/c?d@e"), ("a%23b", "a#b"), ("5%", "5%"), ("[é]", "[é]")],
)
def test_userinfo_is_escaped_once(typed, expected):
    parts = urlsplit(escape_userinfo(f"rtsp://admin:{typed}@cam:554/live?a=b"))
    assert (unquote(parts.password), parts.hostname, parts.query) == (expected, "cam", "a=b")


def test_at_sign_in_a_query_is_not_userinfo():
    address = "http://cam:80/snapshot?user=a@b.org&pwd=c"
    assert escape_userinfo(address) == address


@pytest.mark.parametrize("address", ["rstp://admin:hunter2@cam/a", "admin:hunter2@cam/a"])
def test_mistyped_address_is_not_echoed(address):
    with pytest.raises(EdgeFaceError) as error:
        open_source(address)
    assert "hunter2" not in str(error.value)
