"""Enrolling from the page, in a real browser."""

import pytest
from playwright.sync_api import expect

from edge_face.enrollment import guided_capture
from edge_face.portraits import make_room

from ..support import eileen, grace, make_scene, wait_until
from .browser import choose_photos, count_samples, find_dialog, make_upload, press_button


def enter_name(page, name):
    press_button(page, "Add a person")
    page.get_by_role("textbox", name="Name").fill(name)


def test_bad_photos_are_explained_and_the_rest_enrolled(page, open_view, recognizer):
    open_view("people")
    enter_name(page, "Grace")
    held_routes = []
    page.route("**/photos?filename=wall.jpg", lambda route: held_routes.append(route))
    choose_photos(
        page,
        make_upload("image.jpg", grace()),
        make_upload("notes.jpg", b"text"),
        make_upload("wall.jpg", make_room()),
        make_upload("image.jpg", eileen()),
        make_upload("image.jpg", make_scene((grace(), 320))[:, ::-1]),
    )
    expect(find_dialog(page)).to_contain_text("Reading photo 3 of 5")
    wait_until(lambda: page.wait_for_timeout(1) or held_routes)[0].continue_()
    skips = page.get_by_role("listitem")
    expect(skips).to_contain_text(["notes.jpg is not a JPEG", "No face", "someone else"])
    press_button(page, "Done")
    expect(page.get_by_role("heading", level=1)).to_have_text("Grace")
    assert [face.name for image in (grace(), eileen()) for face in recognizer.identify(image)] == [
        "Grace",
        None,
    ]


def test_another_face_under_a_name_in_use(page, open_view, recognizer_with_grace):
    open_view("people")
    enter_name(page, "Grace")
    choose_photos(page, make_upload("a.jpg", eileen()))
    expect(find_dialog(page)).to_contain_text("This does not look like Grace")
    expect(find_dialog(page).locator("img")).to_have_count(2)
    assert count_samples(recognizer_with_grace) == {"Grace": 1}
    press_button(page, "Someone else: use another name")
    find_dialog(page).get_by_role("textbox").fill("Grace B")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Grace B")
    assert count_samples(recognizer_with_grace) == {"Grace": 1, "Grace B": 1}


def test_the_user_chooses_between_two_people(page, open_view, recognizer_with_grace):
    open_view("people")
    enter_name(page, "Eileen")
    choose_photos(page, make_upload("a.jpg", grace()), make_upload("b.jpg", eileen()))
    page.get_by_role("checkbox", name="Face 1").uncheck()
    press_button(page, "Use the selected photos")
    expect(page.get_by_role("heading", level=1)).to_have_text("Eileen")
    assert recognizer_with_grace.identify(eileen())[0].name == "Eileen"


def test_enter_starts_nothing_and_a_capture_can_be_cancelled(page, open_view, recognizer, camera):
    camera.image = make_scene((eileen(), 320))
    open_view("people", {"Door": camera.url})
    writes = []
    page.on("request", lambda request: request.method == "GET" or writes.append(request.method))
    enter_name(page, "Eileen")
    page.keyboard.press("Enter")
    press_button(page, "Use the camera")
    expect(page.locator(".prompt")).to_contain_text("[1/5]")
    with page.expect_response(lambda response: response.request.method == "DELETE") as response:
        press_button(page, "Cancel")
    assert response.value.json()["failure"]["code"] == "enrollment_cancelled"
    assert writes == ["POST", "DELETE"] and recognizer.gallery.people() == []


@pytest.mark.parametrize(
    ("choice", "expected_names"),
    [("Same person: add to Grace", ["Grace"]), ("Someone else: enroll as Twin", ["Grace", "Twin"])],
)
def test_a_camera_conflict_is_resolved_without_another_capture(
    page, open_view, recognizer_with_grace, camera, monkeypatch, choice, expected_names
):
    monkeypatch.setattr(guided_capture, "POSE_SECONDS", 0.1)
    camera.image = make_scene((grace(), 320))
    open_view("people", {"Door": camera.url})
    enter_name(page, "Twin")
    press_button(page, "Use the camera")
    expect(find_dialog(page)).to_contain_text("This looks like Grace")
    camera.image = None
    press_button(page, choice)
    expect(page.get_by_role("heading", level=1)).to_have_text(expected_names[-1])
    sample_counts = count_samples(recognizer_with_grace)
    assert list(sample_counts) == expected_names and sum(sample_counts.values()) > 1
