import csv
import io
import shutil
from datetime import date
from pathlib import Path

from edge_face import Service, Settings
from edge_face.web.app import create_app

from ..recipes import read_commands, read_examples


def test_the_recipe_through_every_interface(cli, media, recognizer, capfd):
    Path("staff").mkdir()
    shutil.copy(media / "grace.jpg", "staff/Dr. G. Hopper.JPG")
    shutil.copy(media / "eileen.jpg", "staff/Zoë.jpg")
    for name in "notes.txt", "._Zoë.jpg":
        Path("staff", name).write_text("no photo")
    enroll, run, report = (argv[1:] for argv in read_commands("attendance"))
    first_day = date.today()
    assert cli(*enroll).status == 0
    assert cli(*(media / "grace.avi" if word == "0" else word for word in run)).status == 0
    result = cli(*report[: report.index(">")])
    rows = list(csv.DictReader(io.StringIO(result.out.removeprefix("\ufeff"))))
    assert len(rows) >= 60 and result.err == ""
    assert {row["name"] for row in rows} == {"Dr. G. Hopper", "Zoë"}
    assert {row["name"] for row in rows if row["first_seen"]} == {"Dr. G. Hopper"}

    day = next(row["date"] for row in rows if row["first_seen"])
    assert day >= first_day.isoformat()
    options, url = ("--since", day, "--until", day), f"/api/attendance?since={day}&until={day}"
    present, absent = cli("attendance", *options, "--json").lines
    events = cli("events", "--json").lines
    assert present["first_seen"] <= events[0]["time"] <= present["last_seen"] <= events[-1]["time"]
    assert (present["visit_count"], absent["visit_count"], absent["last_seen"]) == (1, 0, None)
    assert "absent" in cli("attendance", *options, "--name", "zoë").out

    client = create_app(Service(Settings(), engine=recognizer)).test_client()
    expected_row = absent | {"person_id": recognizer.gallery.get_person_id("Zoë")}
    assert client.get(f"{url}&offset=1").json == {
        "rows": [expected_row],
        "total": 2,
        "warning": None,
    }
    assert client.get(f"{url}&present=1").json["total"] == 1
    download = client.get(f"{url}&format=csv")
    assert download.text == cli("attendance", *options, "--csv").out
    assert download.headers["Content-Disposition"].startswith("attachment")
    assert client.get("/api/attendance?since=soon").json["code"] == "invalid_settings"

    exec(read_examples("attendance", "python")[0], {})
    assert f"{day} Zoë None None 0" in capfd.readouterr().out


def test_a_range_past_the_retention_period_is_reported(cli, recognizer_with_grace):
    result = cli("attendance", "--since", "2020-01-01", "--json")
    assert result.status == 0 and "keeps no visits from before" in result.err
    assert 13 <= len(result.lines) <= 15
    assert cli("attendance", "--since", "today", "--until", "2020-01-01").fails_with("--since must")
