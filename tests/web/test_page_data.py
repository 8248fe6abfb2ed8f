"""Enrollment states, data-protection requests and attendance, in a real browser."""

import csv
import zipfile
from datetime import date, datetime, time, timedelta

from playwright.sync_api import expect

from edge_face.gallery.visits import VisitLog

from ..support import eileen, grace
from .browser import find_dialog, make_upload, press_button
from .synthetic import add_person, add_visit


def download_file(page, control):
    with page.expect_download() as download:
        control.tap()
    return download.value.path()


def test_enrollment_state_consent_and_export(page, open_view, recognizer):
    add_person(recognizer, "Alice", 1)
    open_view("people")
    page.get_by_role("link", name="Alice Weak").tap()
    expect(page.locator(".advice")).not_to_be_empty()
    with zipfile.ZipFile(download_file(page, page.get_by_role("link", name="Export"))) as archive:
        assert sum(name.endswith(".jpg") for name in archive.namelist()) == 1
    press_button(page, "Consent")
    page.get_by_label("Note").fill("Contract")
    page.get_by_label("Last day").fill("2020-03-31")
    press_button(page, "Save")
    expect(page.get_by_text("Consent: Contract, until 31 Mar 2020")).to_be_visible()
    expect(page.get_by_text("Consent expired")).to_be_visible()


def test_the_gallery_check_offers_to_merge_a_duplicate(page, open_view, recognizer):
    for name in "Alice", "Alicia":
        add_person(recognizer, name, 1, sample_count=3)
    open_view("people/check")
    press_button(page, "Compare and merge")
    press_button(page, "Merge")
    expect(page.locator(".samples img")).to_have_count(3)
    assert len(recognizer.gallery.people()) == 1


def test_a_visitors_visits_are_found_downloaded_and_deleted(page, open_view, recognizer):
    for image in grace(), grace(), eileen():
        add_visit(recognizer, face=recognizer.embed(image)[0])
    open_view("visits/search")
    page.locator("[type=file]").set_input_files(make_upload("a.jpg", grace()))
    expect(page.locator(".visit")).to_have_count(2)
    with zipfile.ZipFile(download_file(page, page.get_by_text("Download all"))) as archive:
        assert sum(name.endswith(".jpg") for name in archive.namelist()) == 2
    page.get_by_role("checkbox").first.uncheck()
    press_button(page, "Delete selected")
    press_button(page, "Delete")
    expect(find_dialog(page)).to_contain_text("Erased: 1 visit")
    assert len(VisitLog(recognizer.gallery).list_visits()) == 2


def test_attendance_and_its_csv(page, open_view, recognizer):
    alice_id, day = add_person(recognizer, "Alice", 1), date.today() - timedelta(2)
    add_person(recognizer, "Bob", 2)
    for hour in 8, 17:
        add_visit(recognizer, datetime.combine(day, time(hour, 30)), person_id=alice_id)
    open_view(f"attendance?since={day}&until={day}")
    rows = page.locator(".attendance")
    expect(rows).to_contain_text(["2 visits08:30 – 17:30", "BobAbsent"])  # noqa: RUF001
    path = download_file(page, page.get_by_role("link", name="Download CSV"))
    table = csv.DictReader(path.read_text("utf-8-sig").splitlines())
    assert [(row["name"], row["visit_count"]) for row in table] == [("Alice", "2"), ("Bob", "0")]
    page.get_by_label("Hide absent").check()
    expect(rows).to_have_count(1)
    rows.tap()
    expect(page.locator(".visit")).to_have_count(2)
