import errno
import os
import shutil
from pathlib import Path

import cv2
import pytest

from edge_face import batch
from edge_face.capture.sort_manifest import MANIFEST_NAME
from edge_face.portraits import make_room

from ..recipes import read_commands, read_examples
from ..support import eileen, grace, make_scene


def write_photos(images):
    for name, image in images.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(name, image)


def list_output(directory="sorted"):
    return {
        child.name: sorted(set(os.listdir(child)) - {MANIFEST_NAME})
        for child in Path(directory).iterdir()
    }


def read_state(directory):
    files = (path for path in Path(directory).rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_ctime_ns) for path in files}


@pytest.fixture
def photos():
    write_photos(
        {
            "Pictures/2025/a.jpg": make_scene((grace(), 200)),
            "Pictures/2026/a.jpg": make_scene((grace(), 150), (eileen(), 450)),
            "Pictures/b.jpg": make_scene((eileen(), 300)),
            "Pictures/empty.jpg": make_room(),
        }
    )


def test_the_recipe(cli, photos, recognizer_with_grace, capfd):
    originals = read_state("Pictures")
    sort, move, enroll, sort_again = (argv[1:] for argv in read_commands("sorting"))
    assert "1 photo in no directory" in cli(*sort).err
    expected = {"Grace": ["a (2).jpg", "a.jpg"], "unknown-001": ["a.jpg", "b.jpg"]}
    assert list_output() == expected
    assert Path("sorted/Grace/a (2).jpg").readlink() == Path("Pictures/2026/a.jpg").resolve()
    assert cli(*enroll).fails_with("Rename a group's directory")
    os.rename(*move)
    assert [line["name"] for line in cli(*enroll, "--json").lines] == ["Carol"]
    assert recognizer_with_grace.identify(eileen())[0].name == "Carol"
    assert [line["name"] for line in cli(*sort_again, "--json").lines] == ["Carol", "Grace"]
    assert list_output() == {"Grace": expected["Grace"], "Carol": expected["unknown-001"]}
    exec(read_examples("sorting", "python")[0], {})
    assert "sorted/Carol Carol 2" in capfd.readouterr().out
    assert not any(path.is_symlink() for path in Path("sorted").rglob("*"))
    assert read_state("Pictures") == originals


def test_people_who_are_always_together_are_enrolled_separately(cli, recognizer):
    write_photos({f"in/{x}.jpg": make_scene((grace(), x), (eileen(), x + 300)) for x in (140, 170)})
    assert len(cli("sort", "in", "--out", "sorted", "--json").lines) == 2
    for number, name in (1, "first"), (2, "second"):
        os.rename(f"sorted/unknown-00{number}", f"sorted/{name}")
        assert cli("enroll", "--folders", f"sorted/{name}").status == 0
    names = {recognizer.identify(image)[0].name for image in (grace(), eileen())}
    assert names == {"first", "second"}


@pytest.mark.parametrize("copy", [False, True])
def test_output_inside_the_collection_is_never_read(photos, recognizer_with_grace, copy):
    first = recognizer_with_grace.sort_photos("Pictures", "Pictures/sorted", copy=copy)
    expected = list_output("Pictures/sorted")
    assert recognizer_with_grace.sort_photos("Pictures", "Pictures/sorted", copy=copy) == first
    recognizer_with_grace.sort_photos(["Pictures", "Pictures/b.jpg"], "other")
    assert list_output("Pictures/sorted") == list_output("other") == expected


def test_a_later_run_removes_only_duplicates_of_what_it_read(photos, recognizer):
    recognizer.sort_photos("Pictures", "sorted", copy=True)
    (directory,) = (path.parent for path in Path("sorted").glob("*/b.jpg"))
    (directory / "a.jpg").write_bytes(b"edited")
    (directory / "notes.txt").write_text("mine")
    os.remove("Pictures/b.jpg")
    recognizer.enroll("Grace", grace())
    recognizer.enroll("Eileen", eileen())
    recognizer.sort_photos("Pictures", "sorted", copy=True)
    assert list_output() == {
        directory.name: ["a.jpg", "b.jpg", "notes.txt"],
        "Eileen": ["a.jpg"],
        "Grace": ["a (2).jpg", "a.jpg"],
    }
    assert (directory / "a.jpg").read_bytes() == b"edited"


def test_a_users_directory_is_not_written_to(recognizer_with_grace):
    write_photos({"Pictures/grace/a.jpg": grace()})
    for _ in range(2):
        recognizer_with_grace.sort_photos("Pictures", "Pictures")
        assert list_output("Pictures") == {"grace": ["a.jpg"], "Grace (2)": ["a.jpg"]}


@pytest.mark.parametrize(
    ("name", "expected"),
    [("../up", "_._up"), ("..", "__"), ("é" * 200, "é" * 115), ("unknown-001", "unknown-001")],
)
def test_a_name_stays_one_directory(photos, recognizer, name, expected):
    recognizer.enroll(name, grace())
    person, group = recognizer.sort_photos("Pictures", "sorted").groups
    assert person.directory == Path("sorted", expected) != group.directory
    assert len(list_output()) == 2


def test_identical_files_are_read_once(cli, photos, monkeypatch):
    read_paths = []

    def record_read(pipeline, path):
        read_paths.append(path)
        return batch.read_photo(pipeline, path)

    monkeypatch.setattr("edge_face.service.engine.read_photo", record_read)
    for index in range(2000):
        shutil.copy("Pictures/b.jpg", f"Pictures/z{index:04}.jpg")
    for name in "x.jpg", "y.jpg":
        Path("Pictures", name).write_text("text")
    result = cli("sort", "Pictures", "--out", "sorted", "--threads", 1)
    assert result.fails_with("x.jpg is not") and result.fails_with("y.jpg is not")
    assert len(read_paths) == 5 and len(list_output()["unknown-001"]) == 2002
    lines = cli("cluster", "Pictures", "--json", "--threads", 1).lines[2:]
    assert len(read_paths) == 10 and len(lines) == 2004
    assert [line["path"] for line in lines] == sorted(line["path"] for line in lines)
    assert {line["faces"][0]["cluster"] for line in lines[4:]} == {0}


def test_errors(cli, photos, monkeypatch):
    Path("Pictures/bad.jpg").write_text("text")
    assert cli("sort", "Pictures", "--out", "sorted").fails_with("bad.jpg")
    assert len(list_output()) == 2
    assert cli("sort", "sorted", "--out", "other").fails_with("no photos")
    shutil.copy("Pictures/bad.jpg", f"sorted/unknown-001/{MANIFEST_NAME}")
    assert cli("sort", "Pictures", "--out", "sorted").fails_with("is damaged")

    def reject_link(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(Path, "symlink_to", reject_link)
    assert cli("sort", "Pictures", "--out", "fat").fails_with("Use --copy")
