from pathlib import Path

import pytest

from edge_face.errors import SettingsError
from edge_face.outputs.systemd import build_unit


@pytest.mark.parametrize(
    "argument",
    [
        "rtsp://admin:hunter2@camera/live",
        "rtsp://admin:12/hunter2@camera/live",
        "rtsp://admin:a hunter2#@camera",
        "rtsp://camera/user=admin_password=hunter2_channel=1",
        "rtsp://camera/hunter2/live",
        "rtsp://camera/live/123456",
        "--camera=http://camera/video.cgi?user=admin&pwd=hunter2",
        "http://hunter2@camera/",
        "admin:hunter2@camera/live",
        "mqtt://pi:hunter2@broker",
        "postgresql://pi:hunter2@server/faces",
        "postgresql://server/faces?password=hunter2",
        "host=server password=hunter2",
        "curl -d @- https://example.org/hook/hunter2",
    ],
)
def test_possible_credential_is_rejected_and_not_repeated(argument):
    with pytest.raises(SettingsError, match="settings file") as error:
        build_unit([argument], Path("secrets.env"))
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    "argument",
    [
        "picam:0",
        "Front door",
        "rtsp://camera:554",
        "--camera=rtsp://camera/stream1",
        "rtsp://[::1]:554/Streaming/Channels/101",
        "rtsp://camera/h264Preview_01_main",
        "http://camera/stream.mjpg",
        "mqtt://pi@homeassistant.local",
        "mqtt://pi@broker/frigate/door/person/snapshot",
        "postgresql://pi@server/faces",
    ],
)
def test_address_without_a_credential_is_kept(argument):
    assert f'"{argument}"' in build_unit([argument], Path("secrets.env"))


def test_unit_hides_names_unless_asked(cli):
    assert '"--no-print-names"' in cli("service").out
    assert '"--no-print-names"' not in cli("service", "--print-names").out
