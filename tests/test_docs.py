import os
import re
import shlex
import shutil
import subprocess
import sys
from functools import partialmethod
from pathlib import Path
from types import SimpleNamespace
from urllib.request import urlopen

import cv2
import pytest

from edge_face import Recognizer, Service, Settings, errors
from edge_face.cli.main import cli
from edge_face.recognizer import WatchOptions
from edge_face.settings_file import load_settings
from edge_face.web.app import create_app

from .support import FAKES, ROOT, eileen, find_free_port, grace, make_scene


def read_page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def get_example(name, language):
    return re.search(f"```{language}\n(.*?)```", read_page(name), re.DOTALL)[1]


def test_every_command_and_option_is_documented():
    code_spans = re.findall(r"`([^`\n]+)`", read_page("commands"))
    documented_commands = {span.split()[1] for span in code_spans if span.startswith("edge-face ")}
    documented_options = set(re.findall(r"--[a-z-]+", " ".join(code_spans)))
    names = cli.list_commands(None)
    assert documented_commands == set(names)
    parameters = [parameter for name in names for parameter in cli.get_command(None, name).params]
    options = {flag for parameter in parameters for flag in parameter.opts if flag[0] == "-"}
    assert options - documented_options == set()


def test_every_route_is_documented(recognizer):
    text = "\n".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
    documented_routes = set(re.findall(r"`([A-Z]+) (/api/[^`?]+)", text))
    for rule in create_app(Service(Settings(), engine=recognizer)).url_map.iter_rules():
        for method in rule.methods - {"HEAD", "OPTIONS"} if rule.rule.startswith("/api") else ():
            assert (method, re.sub("<.*?>", "ID", rule.rule)) in documented_routes


def test_every_column_is_documented(recognizer):
    for table in recognizer.gallery.db.tables:
        if not table.name.startswith("sqlite_"):
            (row,) = re.findall(f"^. `{table.name}` .*", read_page("gallery"), re.MULTILINE)
            assert all(f"`{column.name}`" in row for column in table.columns)


@pytest.fixture
def run_library_example(media, capfd, monkeypatch):
    """Runs the example that contains `text`, and returns its output lines."""
    shutil.copy(media / "grace.jpg", "alice.jpg")
    shutil.copy(media / "grace.avi", "door.avi")
    cv2.imwrite("party.jpg", make_scene((grace(), 150), (eileen(), 450)))
    # The clips are moving photos.
    monkeypatch.setattr(Recognizer, "watch", partialmethod(Recognizer.watch, liveness="off"))

    def run_example(text):
        examples = re.findall("```python\n(.*?)```", read_page("library"), re.DOTALL)
        (code,) = (code for code in examples if text in code)
        exec(
            code.replace("(0, name", "('door.avi', name").replace("(1, name", "('door.avi', name"),
            {},
        )
        return capfd.readouterr().out.splitlines()

    return run_example


def test_the_first_library_example(run_library_example):
    first_fields = [line.split()[0] for line in run_library_example("family.db")]
    assert sorted(first_fields) == ["None", "alice", "left", "recognized"]


def test_the_asyncio_example(run_library_example, recognizer_with_grace):
    lines = run_library_example("asyncio.run")
    assert lines[1:] == ["door.avi recognized Grace", "door.avi left Grace"] and "Grace" in lines[0]


def test_the_gpio_example(run_library_example, recognizer_with_grace, monkeypatch):
    values = []

    class FakeLed:
        value = property(fset=lambda _, value: values.append(value))

    monkeypatch.setitem(sys.modules, "gpiozero", SimpleNamespace(LED=lambda pin: FakeLed()))
    run_library_example("gpiozero")
    assert True in values and values[-1] is False


def test_the_service_example(run_library_example, cli, monkeypatch):
    monkeypatch.setattr("edge_face.web.server.parse_address", lambda _: ("127.0.0.1", 0))
    Path("config.toml").write_text("camera = 'door.avi'\nliveness = 'off'")
    run_library_example("WebServer")
    assert len(cli("events", "--json").lines) == 2


def test_every_error_code_and_watch_parameter_is_documented():
    documented_codes = set(
        re.findall(r"^\| `(\w+Error)` \| `(\w+)`", read_page("library"), re.MULTILINE)
    )
    classes = [value for value in vars(errors).values() if hasattr(value, "code")]
    assert documented_codes == {(item.__name__, item.code) for item in classes}
    assert WatchOptions.__optional_keys__ <= set(re.findall(r"`(\w+)`", read_page("library")))


def get_readme_example(prefix):
    return re.search(f"```sh\n({prefix}.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]


def test_the_readmes_commands_on_a_pi_camera(tmp_path, monkeypatch):
    cv2.imwrite("view.png", make_scene((grace(), 320)))
    Path("picamera2.py").write_text(
        (FAKES / "picamera2.py").read_text() + "Hardware.image = cv2.imread('view.png')\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    enroll, run = get_readme_example("edge-face enroll").splitlines()
    subprocess.run(enroll.split(), check=True, timeout=120)
    address = f"127.0.0.1:{find_free_port()}"  # The default port may be in use here.
    with subprocess.Popen(
        [*run.split(), address, "--liveness", "off"], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            assert "alice is here" in process.stdout.readline()
            assert b'"alice"' in urlopen(f"http://{address}/api/people").read()
        finally:
            process.kill()


@pytest.mark.slow
def test_the_readmes_install_and_demo(monkeypatch):
    for name in "edge_face", "models":
        shutil.copytree(ROOT / name, name)
    for name in "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(ROOT / name, name)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    process = subprocess.run(
        get_readme_example("python3"), shell=True, capture_output=True, text=True
    )
    assert "Grace Hopper is here" in process.stdout and "a stranger is here" in process.stdout, (
        process.stderr
    )


def test_the_readmes_test_command_is_what_ci_runs():
    assert get_readme_example("tools/").strip() in (ROOT / ".ci/run").read_text()


def test_the_example_settings():
    Path("config.toml").write_text(get_example("commands", "toml"))
    camera = load_settings("config.toml").cameras[0]
    assert (camera.camera, camera.control) == ("0", {"ExposureValue": 1.0})


def list_anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_relative_links_resolve():
    broken_links = []
    for file in *ROOT.glob("*.md"), ROOT / "models/README.md", *(ROOT / "docs").glob("*.md"):
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", file.read_text()):
            target = file.parent / (name or file.name)
            if not target.exists() or (anchor and anchor not in list_anchors(target)):
                broken_links.append(f"{file.name}: {name}#{anchor}")
    assert broken_links == []


def test_the_readme_links_to_every_page():
    linked_pages = set(re.findall(r"\]\(docs/([^)#]+\.md)", (ROOT / "README.md").read_text()))
    assert linked_pages == {path.name for path in (ROOT / "docs").glob("*.md")}


def test_the_readmes_job_commands_parse():
    commands = re.findall(r"\| `edge-face (.*?)`", (ROOT / "README.md").read_text())
    assert commands
    for name, *argv in map(shlex.split, commands):
        assert not cli.get_command(None, name).make_context(name, argv).args
