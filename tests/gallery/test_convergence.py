"""Seeded property tests: replicas that have exchanged their changes hold the same people."""

import itertools
import random
import shutil
from contextlib import ExitStack, suppress
from datetime import date
from types import SimpleNamespace

import pytest

from edge_face.errors import PersonError
from edge_face.gallery import records
from edge_face.gallery.backup import export_gallery, import_gallery
from edge_face.gallery.changes import iterate_changes, read_changes
from edge_face.gallery.merge import apply_changes
from edge_face.gallery.store import Gallery

from .support import create_released_gallery, list_names, make_samples, read_state

SEEDS = [*range(6), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(6, 40))]


@pytest.fixture
def replicas(monkeypatch):
    """Three copies of one format 1 gallery."""
    # Random bytes have no face to compare, so namesakes stay apart.
    monkeypatch.setattr("edge_face.gallery.namesakes._is_same_person", lambda *_: False)
    with ExitStack() as stack:
        yield [stack.enter_context(Gallery(create_released_gallery(f"{n}.db"))) for n in range(3)]


def apply_random_change(gallery, rng, forgotten_uids):
    name, people = rng.choice("abcdef"), gallery.people()
    operation = rng.choice(
        ["enroll"] * 3 + ["rename", "forget", "correct", "merge", "remove", "replace", "consent"]
    )
    with suppress(PersonError):
        if operation == "enroll" or not people:
            gallery.add_samples(name, make_samples(2))
            return
        person = rng.choice(people)
        if operation == "rename":
            gallery.rename(person.uid, name)
        elif operation == "forget":
            forgotten_uids.add(gallery.forget(person.uid).uid)
        elif operation == "correct":
            gallery.add_samples(person.uid, make_samples(1, is_them=False))
        elif operation == "merge":
            gallery.merge(person.uid, rng.choice(people).uid)
        elif operation == "replace":
            gallery.replace_samples(person.uid, make_samples(1))
        elif operation == "consent":
            gallery.set_consent(person.uid, name, date(2030, 1, rng.randint(1, 9)))
        elif samples := gallery.list_samples(person.uid, is_them=rng.random() < 0.7):
            gallery.remove_sample(rng.choice(samples).uid)


def randomize_clock(monkeypatch, rng):
    """Clocks that are stopped, behind and ahead, so that versions also tie."""
    monkeypatch.setattr(records, "time", SimpleNamespace(time=lambda: rng.choice([0, 0, 1e9, 4e9])))


def assert_converged(replicas, forgotten_uids):
    first, *others = map(read_state, replicas)
    assert others == [first] * len(others)
    assert not [uid for uid in forgotten_uids if replicas[0].find_person_id(uid)]


@pytest.mark.parametrize("seed", SEEDS)
def test_any_order_of_changes_exports_and_imports_converges(replicas, monkeypatch, seed):
    rng, forgotten_uids, backups = random.Random(seed), set(), []
    randomize_clock(monkeypatch, rng)
    for step in range(50):
        gallery, draw = rng.choice(replicas), rng.random()
        if draw < 0.12:
            backups.append(f"backup{step}.db")
            export_gallery(gallery, backups[-1])
        elif draw < 0.3 and backups:
            import_gallery(gallery, rng.choice(backups))
        else:
            apply_random_change(gallery, rng, forgotten_uids)
    for source, target in (0, 1), (1, 2), (2, 0), (0, 1), (1, 2):
        import_gallery(replicas[target], replicas[source].path)
    assert_converged(replicas, forgotten_uids)
    for backup in backups:
        import_gallery(replicas[0], backup)
    assert_converged(replicas, forgotten_uids)


@pytest.mark.parametrize("seed", SEEDS)
def test_incremental_batches_converge_and_then_stop(replicas, monkeypatch, seed):
    rng, forgotten_uids = random.Random(seed), set()
    randomize_clock(monkeypatch, rng)
    cursors = dict.fromkeys(itertools.permutations(range(3), 2), 0)

    def send_batch(source, target):
        since, limit = cursors[source, target], rng.randint(1, 6)
        changes = read_changes(replicas[source], since, exclude_origin=str(target), limit=limit)
        if changes:
            apply_changes(replicas[target], changes, origin=str(source))
            cursors[source, target] = changes.sequence
        return changes is not None

    for _ in range(100):
        if rng.random() < 0.6:
            send_batch(*rng.choice(list(cursors)))
        else:
            apply_random_change(rng.choice(replicas), rng, forgotten_uids)
    assert any(not sum(send_batch(*pair) for pair in cursors) for _ in range(500))
    assert_converged(replicas, forgotten_uids)


def test_received_records_are_not_sent_back(gallery, other):
    gallery.add_samples("a", make_samples())
    gallery.add_samples("b", make_samples())
    gallery.forget("b")
    for changes in iterate_changes(gallery):
        apply_changes(other, changes, origin="server")
    (echo,) = iterate_changes(other, exclude_origin="server")
    assert (echo.people, echo.samples, echo.tombstones) == ([], [], [])
    other.rename("a", "c")
    changes = read_changes(other, echo.sequence, exclude_origin="server")
    assert ([record.name for record in changes.people], changes.samples) == (["c"], [])
    assert read_changes(other, changes.sequence) is None


def test_cloned_galleries_keep_both_of_their_enrollments(gallery):
    gallery.add_samples("a", make_samples())
    with Gallery(shutil.copy(gallery.path, "clone.db")) as clone:
        clone.add_samples("b", make_samples())
        gallery.add_samples("c", make_samples())
    import_gallery(gallery, "clone.db")
    assert list_names(gallery) == [("a", 3), ("b", 3), ("c", 3)]
