"""Each view with 10,000 people and 100,000 visits. `pytest -m slow -s` prints the times."""

import time
from datetime import date, datetime, timedelta

import pytest

from edge_face.gallery.retention import MAX_VISIT_IMAGES

from .synthetic import add_person, add_visit

PERSON_COUNT, VISIT_COUNT, STRANGER_COUNT = 10_000, 100_000, 2000
MAX_ELEMENT_COUNT = 2000
REPETITIONS = 3
FIRST_PAGE_SIZE = 60
VIEWS = {
    "people": ".tile img",
    "people?search=person+9999": ".tile img",
    "people/5000": ".samples img",
    "visits": ".visit img",
    f"visits?day={date.today() - timedelta(10)}": ".visit",
    "visits?person=5000": ".visit",
    "visits?outcome=spoof": ".empty",
    "strangers": ".tile img",
    f"strangers/{VISIT_COUNT}": ".selectable img",
    "attendance": ".attendance",
    f"attendance?since={date.today() - timedelta(13)}": ".attendance",
}


def fill_gallery(engine):
    """Every visit that has an image is a stranger's, which is the worst case for grouping."""
    now = datetime.now()
    with engine.gallery.write_transaction():
        for index in range(PERSON_COUNT):
            add_person(engine, f"Person {index:04}", index, 12 if index < FIRST_PAGE_SIZE else 1)
        for age in reversed(range(VISIT_COUNT)):
            start_time = now - timedelta(days=13) * (age / VISIT_COUNT)
            if age < MAX_VISIT_IMAGES:
                add_visit(engine, start_time, seed=PERSON_COUNT + age % STRANGER_COUNT)
            else:
                add_visit(engine, start_time, person_id=1 + age % PERSON_COUNT)


def get_cpu_seconds(session):
    """Of this process, which runs the service, and of all the browser's processes."""
    processes = session.send("SystemInfo.getProcessInfo")["processInfo"]
    return time.process_time() + sum(process["cpuTime"] for process in processes)


def measure_view(page, session, url, selector):
    """The CPU and wall seconds of a page load, until `selector` is in the document."""
    page.goto(f"{url.partition('#')[0]}api/status")
    start_cpu_seconds, start_time = get_cpu_seconds(session), time.perf_counter()
    page.goto(url, wait_until="commit")
    page.locator(selector).first.wait_for(state="attached")
    return get_cpu_seconds(session) - start_cpu_seconds, time.perf_counter() - start_time


@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_each_view_renders_a_bounded_page(page, browser, serve, recognizer, camera):
    fill_gallery(recognizer)
    session = browser.new_browser_cdp_session()
    for cameras, views in ({}, VIEWS), ({"Door": camera.url}, {"live": ".feed img[src]"}):
        url = serve(cameras).url
        for path, selector in views.items():
            times = [
                measure_view(page, session, f"{url}#/{path}", selector) for _ in range(REPETITIONS)
            ]
            print(path, *(f"{cpu:.2f} s CPU ({wall:.2f} s wall)" for cpu, wall in times), sep=", ")
            assert page.locator("*").count() < MAX_ELEMENT_COUNT
