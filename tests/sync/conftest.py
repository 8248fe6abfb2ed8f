import os
from contextlib import ExitStack

import pytest

from edge_face.gallery.store import Gallery
from edge_face.toolchain.benchmark.postgres import TemporaryPostgres

from ..gallery.conftest import fake_clock as fake_clock
from ..gallery.conftest import gallery as gallery
from ..gallery.conftest import model as model
from ..gallery.conftest import other as other
from .support import run_sql


@pytest.fixture(autouse=True)
def isolate_libpq(tmp_path, monkeypatch):
    """No test sees the developer's servers, passwords or certificates."""
    for name in [name for name in os.environ if name.startswith("PG")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.fixture(scope="session")
def postgres():
    with TemporaryPostgres(fsync="off", shared_buffers="32MB", autovacuum="off") as server:
        yield server


@pytest.fixture(scope="session")
def shared_url(postgres):
    return postgres.create_database()


@pytest.fixture
def url(shared_url):
    """An empty database."""
    run_sql(shared_url, "drop schema if exists edge_face cascade")
    return shared_url


@pytest.fixture
def open_gallery():
    with ExitStack() as stack:
        yield lambda path: stack.enter_context(Gallery(path))


@pytest.fixture
def distinct_faces(monkeypatch):
    """Random bytes have no face to compare, so namesakes stay apart."""
    monkeypatch.setattr("edge_face.gallery.namesakes._is_same_person", lambda *_: False)
