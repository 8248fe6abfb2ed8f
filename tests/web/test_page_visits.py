"""The history and the strangers, in a real browser."""

from datetime import date, datetime, time, timedelta

from playwright.sync_api import expect

from edge_face.gallery.visits import VisitLog

from ..support import eileen, grace
from .browser import count_samples, find_button, find_dialog, press_button
from .synthetic import add_person, add_visit


def list_visit_names(recognizer):
    return [visit.name for visit in VisitLog(recognizer.gallery).list_visits()]


def test_the_history_is_filtered_and_paged_to_its_end(page, open_view, recognizer):
    alice_id, day = add_person(recognizer, "Alice", 1), date.today() - timedelta(3)
    with recognizer.gallery.write_transaction():
        for _ in range(210):
            add_visit(recognizer)
        add_visit(recognizer, datetime.combine(day, time(0, 0)), person_id=alice_id)
        add_visit(recognizer, datetime.combine(day, time(23, 59)), camera="Yard")
        add_visit(recognizer, datetime.combine(day, time()) - timedelta(seconds=1), outcome="spoof")
    open_view("visits")
    titles = page.locator(".visit strong")
    for count in 50, 100, 150, 200:
        expect(titles).to_have_count(count)
        titles.last.scroll_into_view_if_needed()
    expect(titles).to_have_count(213)
    expect(titles.last).to_have_text("Photo or screen")
    expect(page.get_by_text("The log keeps visits for 14 days.")).to_be_visible()
    page.get_by_label("Day").fill(day.isoformat())
    expect(titles).to_have_text(["Stranger", "Alice"])
    page.get_by_label("Camera").select_option("Yard")
    expect(titles).to_have_text(["Stranger"])
    page.reload()
    expect(titles).to_have_text(["Stranger"])
    press_button(page, "Clear filters")
    expect(titles).to_have_count(50)
    press_button(page, "Person: Anyone")
    press_button(page, "Alice")
    expect(titles).to_have_text(["Alice"])
    page.wait_for_url("**/visits?person=1")


def test_a_double_tap_corrects_one_visit_which_can_be_undone(page, open_view, recognizer):
    alice_id = add_person(recognizer, "Alice", 1)
    for variant in range(12):
        add_visit(recognizer, seed=2, variant=variant, person_id=alice_id)
    open_view("visits")
    rows = page.locator(".visit")
    expect(rows).to_have_count(12)
    boxes = [row.bounding_box() for row in rows.all()]
    rows.first.tap()
    find_button(page, "That is not Alice").dblclick(delay=60)
    expect(rows.first).to_contain_text("Corrected")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert [row.bounding_box() for row in rows.all()] == boxes
    assert list_visit_names(recognizer) == [None, *["Alice"] * 11]
    page.keyboard.press("Control+z")
    expect(rows.first).to_contain_text("Alice")
    assert recognizer.gallery.list_samples("Alice", is_them=False) == []


def test_a_linked_visit_gets_the_right_name_in_one_step(page, open_view, recognizer_with_grace):
    recognizer = recognizer_with_grace
    visit_id = add_visit(recognizer, face=recognizer.embed(eileen())[0], person_id=1)
    open_view(f"visits/{VisitLog(recognizer.gallery).get_visit(visit_id).uid}")
    press_button(page, "This is someone else…")
    page.get_by_role("textbox", name="Name").fill("Eileen")
    page.keyboard.press("Enter")
    expect(page.locator(".visit strong")).to_have_text("Eileen")
    assert [recognizer.identify(image)[0].name for image in (grace(), eileen())] == [
        "Grace",
        "Eileen",
    ]


def test_a_visit_says_why_it_has_no_name(page, open_view, recognizer):
    columns = {"outcome": "inconclusive", "reason": "too_dark", "score": 0.2, "threshold": 0.4}
    add_visit(recognizer, seed=2, nearest_person_id=add_person(recognizer, "Alice", 1), **columns)
    open_view("visits")
    page.get_by_role("button", name="Not seen clearly").tap()
    for text in "Too dark", "Alice (not a match)", "0.20, and a name needs 0.40":
        expect(find_dialog(page)).to_contain_text(text)


def test_a_group_is_split_dismissed_and_named_whole(page, open_view, recognizer):
    for variant in range(17):
        add_visit(recognizer, seed=3, variant=variant)
    open_view("strangers")
    page.get_by_role("link", name="17 visits").tap()
    page.get_by_role("checkbox", name="Select face 1", exact=True).check()
    find_button(page, "Face 2").tap()
    press_button(page, "Split off")
    expect(find_button(page, "Name all 15")).to_be_visible()
    page.get_by_role("textbox", name="Name").fill("Postman")
    press_button(page, "Name all 15")
    expect(page.locator(".tile strong")).to_have_text(["2 visits"])
    assert list_visit_names(recognizer) == [None] * 2 + ["Postman"] * 15
    page.get_by_role("link", name="2 visits").tap()
    press_button(page, "Dismiss all 2")
    expect(page.get_by_text("No strangers lately.")).to_be_visible()
    press_button(page, "Undo")
    page.get_by_role("textbox", name="Name").fill("Milkman")
    press_button(page, "Name all 2")
    expect(find_dialog(page)).to_contain_text("This looks like Postman")
    press_button(page, "Same person: add to Postman")
    expect(page.get_by_text("No strangers lately.")).to_be_visible()
    assert list(count_samples(recognizer)) == ["Postman"]


def test_a_new_visit_neither_erases_text_nor_moves_rows(page, open_view, recognizer):
    add_visit(recognizer, seed=3)
    open_view("visits")
    page.locator(".visit").tap()
    press_button(page, "This is…")
    page.keyboard.type("Post")
    add_visit(recognizer, seed=4)
    expect(page.get_by_text("Show updates")).to_be_visible()
    page.keyboard.type("man")
    expect(page.get_by_role("textbox", name="Name")).to_have_value("Postman")
    expect(page.locator(".visit")).to_have_count(1)
    page.keyboard.press("Escape")
    page.evaluate("document.activeElement.blur()")
    expect(page.locator(".visit")).to_have_count(2)
