import random
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from edge_face.cli.main import main
from edge_face.settings import CameraSettings
from edge_face.settings_file import load_settings

DEFAULT_PATH = Path("config/edge-face/config.toml")
FRONT_DOOR = """
camera = "rtsp://127.0.0.1/front"
name = "Front door"
rotate = 180
mqtt = "mqtt://127.0.0.1"
on_event = "true"
"""


def write_settings(text, encoding="utf-8"):
    DEFAULT_PATH.parent.mkdir(parents=True, exist_ok=True)
    DEFAULT_PATH.write_text(text, encoding, newline="")
    return DEFAULT_PATH


@pytest.fixture
def resolve(monkeypatch):
    """Returns the `Settings` that `run` would start with."""

    def resolve(*argv):
        results = []
        monkeypatch.setattr("edge_face.cli.run.run_service", results.append)
        assert main(["run", *argv]) == 0
        return results[0]

    return resolve


def test_the_file_applies_and_options_override_it(cli, media, monkeypatch):
    monkeypatch.delenv("EDGE_FACE_GALLERY")
    write_settings(
        'camera = "grace.avi"\r\ngallery = "g.db"\r\nname = "Tür"\r\nregion = [0, 0, 1, 1]\r\n'
        "every-frame = true\r\n[control]\r\nAeEnable = false\r\n",
        "utf-8-sig",
    )
    shutil.copy(media / "grace.avi", DEFAULT_PATH.parent)
    assert cli("enroll", "alice").status == 0
    assert len(cli("run", "--json").lines) > 60
    assert len(cli("run", "--json", "--no-every-frame", "--name", "gate").lines) == 2
    cameras = [line["camera"] for line in cli("events", "--json").lines]
    assert sorted(cameras) == ["Tür", "Tür", "gate", "gate"]
    assert DEFAULT_PATH.with_name("g.db").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"camrea = 0", "Did you mean 'camera'"),
        (b"rotate = 45", "0, 90, 180, 270"),
        (b'show = "no"', "true or false"),
        (b"max_fps = -1", "max_fps"),
        (b"threads = true", "threads"),
        (b"aspect_ratio = '16:0'", "aspect_ratio"),
        (b"camera = rtsp://x\n", "line 1"),
        ("camera = 0".encode("utf-16"), "UTF-8"),
        (b"[control]\nExposureValue = 1\nkeep_days = 0", "'keep_days' follows [control]"),
        (b"[[cameras]]\ncamera = 0\n[cameras.control]\nrotate = 90", "'rotate' follows [control]"),
        (b"[[cameras]]\ncamera = 0\nkeep_days = 0", "'keep_days' follows [[cameras]]"),
        (b"[[cameras]]\nname = 'a'", "needs a 'camera'"),
        (b"[cameras]\ncamera = 0", "double brackets"),
        (b"camera = [0, 1]\nname = 'a'", "names one camera"),
        (b"camera = []", "empty"),
        ("camera =\xa00".encode(), "no-break space"),
        ("name = \u201cDoor\u201d".encode(), "typographic quote"),
        (b"```toml\ncamera = 0\n```", "code fence"),
    ],
)
def test_an_invalid_setting_is_named(cli, content, message):
    Path("settings.toml").write_bytes(content)
    assert cli("run", "--config", "settings.toml").fails_with(message)


def test_a_quoted_number_is_a_number():
    path = write_settings('max-fps = "5"\ncontrol = {ExposureValue = "1.5", A = [1, 2]}')
    (camera,) = load_settings(path).cameras
    assert (camera.max_fps, camera.control) == (5, {"ExposureValue": 1.5, "A": (1, 2)})


def test_no_listed_camera_is_dropped(resolve):
    write_settings("camera = [0, 'picam:1']\nrotate = 90\n[[cameras]]\ncamera = 2\nrotate = 0")
    cameras = [(camera.camera, camera.rotate) for camera in resolve().cameras]
    assert cameras == [("0", 90), ("picam:1", 90), ("2", 0)]


def test_repeated_options_pair_with_the_cameras(resolve, cli):
    settings = resolve(*shlex.split("--camera 0 --name A --camera 1 --name B --rotate 180"))
    assert settings.cameras == (
        CameraSettings(0, "A", rotate=180),
        CameraSettings(1, "B", rotate=180),
    )
    assert cli(*shlex.split("run --camera 0 --camera 1 --name A")).fails_with(
        "--name once for each"
    )


def test_web_takes_an_optional_address(resolve):
    assert resolve().web is None
    assert resolve("--web", "--json").web == resolve("--web").web == ""
    assert resolve("--web", "0.0.0.0:80").web == "0.0.0.0:80"


@pytest.mark.parametrize("argv", [[], ["--config", str(DEFAULT_PATH)]])
@pytest.mark.parametrize("text", [FRONT_DOOR, FRONT_DOOR.replace("camera =", "#")])
def test_a_video_does_not_pose_as_the_configured_camera(resolve, argv, text):
    write_settings(text)
    Path("clip.mp4").touch()
    settings = resolve("--camera", "clip.mp4", *argv)
    assert (settings.cameras[0].name, settings.mqtt, settings.on_event) == (None, None, None)
    assert resolve("--camera", "clip.mp4", "--on-event", "cat", *argv).on_event == "cat"


def test_only_the_configured_camera_has_its_name(resolve):
    write_settings(FRONT_DOOR)
    assert resolve("--camera", "rtsp://127.0.0.1/front") == resolve("--camera", "Front door")
    assert resolve("--camera", "Front door") == resolve()
    assert resolve("--camera", "1").cameras[0].name is None
    write_settings(FRONT_DOOR.replace('"rtsp://127.0.0.1/front"', "0"))
    assert resolve("--camera", "picam:0").cameras[0].name == "Front door"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("./hook.sh -q", ["{}/hook.sh", "-q"]),
        ("hook.sh", ["{}/hook.sh"]),
        ("sh hook.sh 'a b'", ["sh", "{}/hook.sh", "a b"]),
        ("bin/missing", ["{}/bin/missing"]),
    ],
)
def test_on_event_is_relative_to_the_file(command, expected):
    path = write_settings(f'on_event = "{command}"').absolute()
    path.with_name("hook.sh").touch()
    argv = shlex.split(load_settings(path).on_event)
    assert argv == [argument.format(path.parent) for argument in expected]


@pytest.mark.parametrize("seed", range(10))
def test_options_the_file_and_the_library_agree(resolve, seed):
    rng = random.Random(seed)
    values = {
        "size": f"{rng.randint(10, 9999)}x{rng.randint(10, 9999)}",
        "rotate": rng.choice([0, 90, 180, 270]),
        "aspect_ratio": f"{rng.randint(4, 16)}:9",
        "region": ",".join(str(rng.uniform(0.01, 0.5)) for _ in range(4)),
        "max_fps": rng.uniform(0.5, 30),
        "liveness": rng.choice(["on", "strict", "off"]),
    }
    expected = CameraSettings(**values)
    argv = [f"--{key.replace('_', '-')}={value}" for key, value in values.items()]
    assert resolve(*argv).cameras == (expected,) == (replace(expected),)
    write_settings("\n".join(f"{key} = {value!r}" for key, value in values.items()))
    assert resolve().cameras == (expected,)
