"""The views of people, in a real browser."""

from playwright.sync_api import expect

from edge_face.gallery.visits import VisitLog

from ..support import eileen, grace
from .browser import HOSTILE_NAME, count_samples, find_button, find_dialog, press_button
from .synthetic import add_person, add_visit


def test_search_paging_and_the_back_button(page, open_view, recognizer):
    with recognizer.gallery.write_transaction():
        for index in range(130):
            add_person(recognizer, f"Person {index:03}", index)
        add_person(recognizer, "Zoë", 500)
    open_view("people")
    tiles, search = page.locator(".tile strong"), page.get_by_role("searchbox")
    for count in 60, 120:
        expect(tiles).to_have_count(count)
        tiles.last.scroll_into_view_if_needed()
    expect(tiles).to_have_count(131)
    tiles.last.tap()
    expect(page.get_by_role("heading", level=1)).to_have_text("Zoë")
    page.go_back()
    expect(tiles.get_by_text("Zoë")).to_be_in_viewport()
    search.fill("zoe")
    expect(tiles).to_have_text(["Zoë"])
    page.reload()
    expect(tiles).to_have_text(["Zoë"])
    search.fill("nobody")
    expect(page.get_by_text("No match for “nobody”.")).to_be_visible()


def test_rename_and_merge(page, open_view, recognizer):
    add_person(recognizer, "Alice", 1, sample_count=2)
    add_person(recognizer, "Alicia", 2)
    open_view("people/2")
    press_button(page, "Rename")
    page.get_by_role("textbox").fill("alice")
    page.keyboard.press("Enter")
    expect(find_dialog(page)).to_contain_text("Alice is already enrolled")
    press_button(page, "Cancel")
    page.get_by_role("textbox").fill(HOSTILE_NAME)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text(HOSTILE_NAME)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    press_button(page, "Merge")
    press_button(page, "Alice")
    expect(find_dialog(page).locator("img")).to_have_count(3)
    assert len(recognizer.gallery.people()) == 2
    press_button(page, "Merge")
    expect(page.get_by_role("heading", level=1)).to_have_text("Alice")
    assert count_samples(recognizer) == {"Alice": 3}


def test_a_sample_is_enlarged_and_removed_after_confirmation(page, open_view, recognizer):
    add_person(recognizer, "Alice", 1, sample_count=2)
    open_view("people")
    page.get_by_role("link", name="Alice").tap()
    find_button(page, "Sample 2").tap()
    assert find_dialog(page).locator("img").bounding_box()["width"] > 250
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)
    press_button(page, "Sample 2")
    press_button(page, "Remove this sample")
    press_button(page, "Remove")
    expect(page.locator(".samples img")).to_have_count(1)
    assert [sample.id for sample in recognizer.gallery.list_samples("Alice")] == [1]
    page.go_back()
    expect(page.get_by_role("searchbox")).to_be_visible()


def test_forgetting_removes_their_face_from_the_strangers(page, open_view, recognizer_with_grace):
    recognizer = recognizer_with_grace
    _, other_id = (add_visit(recognizer, face=recognizer.embed(f)[0]) for f in (grace(), eileen()))
    open_view("people/1")
    press_button(page, "Forget")
    page.keyboard.press("Enter")  # The focus is on Cancel.
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert count_samples(recognizer) == {"Grace": 1}
    press_button(page, "Forget")
    press_button(page, "Forget")
    expect(find_dialog(page)).to_contain_text("Erased: 1 sample, 1 visit")
    press_button(page, "Done")
    expect(page.get_by_text("Nobody is enrolled yet.")).to_be_visible()
    page.get_by_role("link", name="Strangers").tap()
    expect(page.locator(".tile")).to_have_count(1)
    assert [visit.id for visit in VisitLog(recognizer.gallery).list_visits()] == [other_id]
