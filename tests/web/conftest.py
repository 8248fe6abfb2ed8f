from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from edge_face import CameraSettings, Service, Settings, WebServer
from edge_face.web.app import create_app

from .browser import PHONE, launch_browser

TIMEOUT_MS = 30_000
expect.set_options(timeout=TIMEOUT_MS)


@pytest.fixture
def client(recognizer):
    """A client of the API, on loopback and without cameras."""
    return create_app(Service(Settings(), engine=recognizer)).test_client()


@pytest.fixture
def serve(recognizer):
    """Starts a service and its server, and returns the server. `cameras` maps a name to a URL."""
    with ExitStack() as stack:

        def start_server(cameras=None, **options):
            camera_settings = tuple(
                CameraSettings(url, name, liveness="off") for name, url in (cameras or {}).items()
            )
            service = Service(Settings(camera_settings, **options), engine=recognizer)
            return stack.enter_context(WebServer(stack.enter_context(service), "0"))

        yield start_server


# Playwright holds an event loop, which would break `asyncio.run` in other packages' tests.
@pytest.fixture(scope="package")
def browser():
    with launch_browser() as browser:
        yield browser


@pytest.fixture(scope="package")
def context(browser):
    context = browser.new_context(**PHONE, locale="en-GB")
    context.set_default_timeout(TIMEOUT_MS)
    return context


@pytest.fixture
def page(context):
    """A phone's page. A script error, or a request to another machine, fails the test."""
    page, problems = context.new_page(), []
    local_prefixes = "http://127.0.0.1:", "blob:", "data:"
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda r: r.url.startswith(local_prefixes) or problems.append(r.url))
    yield page
    page.close()
    context.clear_cookies()
    assert problems == []


@pytest.fixture
def open_view(page, serve):
    def open_view(path, cameras=None):
        server = serve(cameras)
        page.goto(f"{server.url}#/{path}")
        return server

    return open_view
