import pytest

from edge_face.gallery import clock
from edge_face.gallery.store import Gallery
from edge_face.vision.model_file import DEFAULT_EMBEDDER, read_model


@pytest.fixture
def gallery():
    with Gallery() as gallery:
        yield gallery


@pytest.fixture
def other():
    """The gallery of a second device."""
    with Gallery("other.db") as gallery:
        yield gallery


@pytest.fixture(scope="session")
def model():
    return read_model(DEFAULT_EMBEDDER, "embedder")


class FakeClock:
    """A device's system clock, uptime and NTP state."""

    def __init__(self):
        self.system_time, self.uptime = clock.get_system_time(), 100.0
        self.boot_count, self.is_synchronized = 0, True

    def advance(self, seconds):
        self.system_time += seconds
        self.uptime += seconds

    def reboot(self, *, clock_step, is_synchronized=False):
        self.system_time += clock_step
        self.uptime, self.is_synchronized = 30.0, is_synchronized
        self.boot_count += 1


@pytest.fixture
def fake_clock(monkeypatch):
    fake = FakeClock()
    monkeypatch.setattr(clock, "get_system_time", lambda: fake.system_time)
    monkeypatch.setattr(clock, "get_uptime", lambda: fake.uptime)
    monkeypatch.setattr(clock, "get_boot_id", lambda: str(fake.boot_count))
    monkeypatch.setattr(clock, "is_clock_synchronized", lambda: fake.is_synchronized)
    return fake
