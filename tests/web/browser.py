"""Chromium, and the steps that several tests of the page share."""

import os
import shutil
from contextlib import contextmanager

import cv2
from playwright.sync_api import sync_playwright

PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}
HOSTILE_NAME = '<img src=x onerror="throw 1"> Zoë 王芳'


@contextmanager
def launch_browser():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), chromium_sandbox=os.geteuid() != 0
        )
        yield browser
        browser.close()


def find_button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def press_button(page, name):
    """By keyboard, because the page takes two quick taps at one position for a double tap."""
    find_button(page, name).last.press("Enter")


def find_dialog(page):
    return page.get_by_role("dialog").last


def make_upload(filename, image):
    content = image if isinstance(image, bytes) else cv2.imencode(".jpg", image)[1].tobytes()
    return {"name": filename, "mimeType": "image/jpeg", "buffer": content}


def choose_photos(page, *uploads):
    with page.expect_file_chooser() as chooser:
        press_button(page, "Choose photos")
    chooser.value.set_files(uploads)


def count_samples(recognizer):
    return {person.name: person.samples for person in recognizer.gallery.people()}
