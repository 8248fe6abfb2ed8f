import os
import shutil
from pathlib import Path


def test_second_run_replaces_the_sheets_and_does_not_read_them(cli, media):
    os.mkdir("photos")
    for name in "grace", "eileen":
        for copy in "ab":
            shutil.copy(media / f"{name}.jpg", f"photos/{name}_{copy}.jpg")
    argv = "cluster", "photos", "--json", "--out", "photos/sheets"
    assert cli(*argv).status == 0
    assert sorted(os.listdir("photos/sheets")) == ["group_000.jpg", "group_001.jpg"]
    Path("photos/sheets/notes.txt").touch()
    for copy in "ab":
        os.remove(f"photos/eileen_{copy}.jpg")
    assert [line["path"] for line in cli(*argv).lines] == [f"photos/grace_{c}.jpg" for c in "ab"]
    assert sorted(os.listdir("photos/sheets")) == ["group_000.jpg", "notes.txt"]


def test_photo_with_a_sheets_name_is_read_and_never_replaced(cli, media):
    shutil.copy(media / "grace.jpg", "group_000.jpg")
    assert len(cli("cluster", ".", "--json").lines) == 1
    assert cli("cluster", ".", "--out", ".").fails_with("group_000.jpg")
    assert Path("group_000.jpg").read_bytes() == (media / "grace.jpg").read_bytes()
