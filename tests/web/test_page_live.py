"""The live view in a real browser, in front of `edge-face run` and real camera streams."""

import re
import signal
import tomllib

from playwright.sync_api import expect

from edge_face import CameraSettings

from ..support import NetworkCamera, eileen, grace, make_scene, wait_until
from .browser import HOSTILE_NAME, find_dialog, press_button


def test_a_stranger_is_named_then_recognized_and_the_process_stops_quietly(page, camera, start_run):
    camera.image = make_scene((grace(), 200))
    process = start_run("--camera", camera.url, "--name", "Front door", "--web", "0")
    page.goto(re.search(r"http\S+", process.find_messages("The page is at")[0])[0])
    labels, notice = page.locator(".face-box bdi"), page.locator(".feed-notice")
    expect(labels).to_have_text("Stranger")
    camera.image = make_scene()
    wait_until(lambda: ("left", None) in process.get_events())
    page.get_by_role("link", name="Strangers").tap()
    page.get_by_role("link", name="1 visit").tap()
    page.get_by_placeholder("Who is this?").fill(HOSTILE_NAME)
    page.keyboard.press("Enter")
    expect(page.get_by_text("No strangers lately.")).to_be_visible()
    page.get_by_role("link", name="Live").tap()
    camera.image = make_scene((grace(), 180), (eileen(), 460))
    expect(labels.filter(has_text=HOSTILE_NAME)).to_have_css("font-size", "16px")
    expect(labels).to_have_count(2)

    process.send_signal(signal.SIGSTOP)
    expect(page.get_by_role("alert")).to_contain_text("Not responding since")
    expect(notice).to_contain_text("Offline since")
    expect(labels.first).to_be_hidden()
    process.send_signal(signal.SIGCONT)
    expect(notice).to_be_empty()

    assert process.stop() == 0
    assert not process.find_messages("Traceback") and not process.find_messages("Exception")
    expect(notice).to_contain_text("Offline since")


def test_each_camera_has_its_own_state_and_region(page, open_view, camera):
    with NetworkCamera() as other_camera:
        open_view("live", {"Door": camera.url, "Yard / 院子": other_camera.url})
        door, yard = page.get_by_role("article").first, page.get_by_role("article").last
        expect(yard.get_by_role("img")).to_be_visible()
        other_camera.image = None
        other_camera.shutdown()
    expect(yard).to_contain_text(re.compile(r"Offline since \d\d:\d\d"))
    expect(door).to_contain_text("Online")

    door.get_by_role("button", name="Region").tap()
    box = page.locator(".region-surface").bounding_box()
    page.mouse.move(box["x"] + 0.75 * box["width"], box["y"] + 0.1 * box["height"])
    page.mouse.down()
    page.mouse.move(box["x"] + 0.25 * box["width"], box["y"] + 1.2 * box["height"])
    page.mouse.up()
    line = page.get_by_label("Line for the settings file")
    assert CameraSettings(**tomllib.loads(line.input_value())).region == (0.25, 0.1, 0.5, 0.9)
    page.get_by_label("Width %").fill("99")
    page.keyboard.press("Tab")
    expect(line).to_have_value("region = [0.25, 0.1, 0.75, 0.9]")


def test_the_token_page_leads_to_the_page(page, serve):
    address, _, token = serve(web_hosts="door.example.com").url.partition("?token=")
    assert page.goto(address).status == 401
    page.get_by_label("Token").fill("wrong")
    press_button(page, "Open")
    expect(page.get_by_role("alert")).to_contain_text("That token is wrong")
    page.get_by_label("Token").fill(token)
    press_button(page, "Open")
    expect(page.get_by_text("Nobody is enrolled yet.")).to_be_visible()
    assert token not in page.url
    press_button(page, "Share")
    expect(find_dialog(page)).to_contain_text("--web 0.0.0.0:8080")
    page.context.clear_cookies()
    expect(page.get_by_role("heading", name="This page needs its link")).to_be_visible()
