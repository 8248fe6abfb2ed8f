"""Draws the screenshot in docs/web.md: `python -m tests.web.screenshot`. It shows no real face."""

import io
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

from PIL import Image, ImageOps

from edge_face import Service, Settings, WebServer

from ..support import ROOT
from .browser import PHONE, launch_browser
from .synthetic import add_person, add_visit

NAMES = "Alice Amir Beatriz Chen Dana Emeka Freya Grandad Hana Ivan Maya Noah Priya Sam Zoë"
SCREENS = ("people", "light"), ("people/1", "dark"), ("visits", "light"), ("strangers", "dark")
MARGIN_PIXELS = 24


def fill_gallery(engine):
    for seed, name in enumerate(NAMES.split()):
        add_person(engine, name, seed, sample_count=8)
    visits = [
        {"seed": 0, "person_id": 1},
        {"seed": 21},
        {"seed": 14, "person_id": 15, "camera": "Garden"},
        {"seed": 33, "outcome": "spoof", "reason": "spoof"},
        {"seed": 5, "person_id": 6},
        {"seed": 27, "outcome": "inconclusive", "reason": "too_dark", "camera": "Garden"},
        *({"seed": seed} for seed in [21] * 6 + [24] * 4 + [38, 38, 43, 46]),
        *[{"seed": 0, "person_id": 1}] * 2,
    ]
    for index, visit in enumerate(visits):
        time = datetime.now() - timedelta(minutes=7 + 47 * index)
        add_visit(engine, time, variant=index, score=0.21, threshold=0.42, **visit)


def capture_screen(browser, url, color_scheme):
    page = browser.new_page(**PHONE, color_scheme=color_scheme, device_scale_factor=1.5)
    page.goto(url, wait_until="networkidle")
    image = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    return ImageOps.expand(image, MARGIN_PIXELS, "#d9dce8")


def main():
    with (
        tempfile.TemporaryDirectory() as directory,
        Service(Settings(gallery=Path(directory, "gallery.db"))) as service,
        WebServer(service, "0") as server,
        launch_browser() as browser,
    ):
        fill_gallery(service.engine)
        images = [capture_screen(browser, f"{server.url}#/{path}", mode) for path, mode in SCREENS]
    width, height = images[0].size
    sheet = Image.new("RGB", (width * len(images), height))
    for index, image in enumerate(images):
        sheet.paste(image, (width * index, 0))
    sheet.save(ROOT / "docs/web.webp", quality=85)


if __name__ == "__main__":
    main()
