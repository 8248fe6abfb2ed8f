"""Seeded property tests: devices and the server end with the same people."""

import random
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from edge_face import sync_gallery
from edge_face.sync import download, synchronizer
from edge_face.sync.server import Server

from ..gallery.support import create_released_gallery, make_samples, read_state
from ..gallery.test_convergence import apply_random_change, assert_converged, randomize_clock
from .support import count_rows, dump_server, read_server_state, restore_server, sync_all

SEEDS = [*range(4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 40))]
pytestmark = pytest.mark.usefixtures("distinct_faces")


def assert_site_converges(url, devices, forgotten_uids, new_device):
    # A device can answer a record with a link or a tombstone, which the others then need.
    for _ in range(10):
        commit_count = count_rows(url, "commits")
        sync_all(url, *devices)
        if count_rows(url, "commits") == commit_count:
            break
    else:
        pytest.fail("The devices never stop writing.")
    sync_gallery(new_device, url)
    assert_converged([*devices, new_device], forgotten_uids)
    assert read_server_state(url) == read_state(new_device)


@pytest.mark.parametrize("seed", SEEDS)
def test_changes_interruptions_clones_and_restores_converge(
    postgres, url, open_gallery, monkeypatch, seed
):
    rng, forgotten_uids, dumps = random.Random(seed), set(), []
    randomize_clock(monkeypatch, rng)
    monkeypatch.setattr(download, "BATCH_SIZE", rng.randint(2, 12))
    monkeypatch.setattr(synchronizer, "UPLOAD_BATCH_SIZE", rng.randint(2, 12))
    devices = [open_gallery(create_released_gallery(f"{index}.db")) for index in range(3)]
    with Server(url) as server:
        for step in range(90):
            device, draw = rng.choice(devices), rng.random()
            if draw < 0.02:
                dumps.append(dump_server(postgres, url))
            elif draw < 0.04:
                restore_server(postgres, url, rng.choice([b"", *dumps]))
            elif draw < 0.06:
                devices.append(open_gallery(shutil.copy(device.path, f"clone{step}.db")))
            elif draw < 0.5:
                synchronizer.Synchronizer(device, server).synchronize(lambda: rng.random() < 0.12)
            else:
                apply_random_change(device, rng, forgotten_uids)
    sync_gallery(devices[0], url)
    assert_site_converges(url, devices, forgotten_uids, open_gallery("new.db"))


def test_devices_that_start_and_write_at_the_same_time_converge(url, open_gallery):
    devices, forgotten_uids = [open_gallery(f"{index}.db") for index in range(6)], set()

    def run_device(index):
        rng = random.Random(index)
        for _ in range(5):
            apply_random_change(devices[index], rng, forgotten_uids)
            sync_gallery(devices[index], url)

    with ThreadPoolExecutor(len(devices)) as executor:
        list(executor.map(run_device, range(len(devices))))
    assert_site_converges(url, devices, forgotten_uids, open_gallery("new.db"))


def test_two_processes_can_synchronize_one_gallery(url, gallery, other, open_gallery, monkeypatch):
    monkeypatch.setattr(download, "BATCH_SIZE", 3)
    monkeypatch.setattr(synchronizer, "UPLOAD_BATCH_SIZE", 3)
    gallery.add_samples("a", make_samples(12))
    other.add_samples("b", make_samples(12))
    sync_gallery(other, url)
    with ThreadPoolExecutor() as executor:
        list(executor.map(sync_gallery, [gallery, open_gallery(gallery.path)], [url, url]))
    assert count_rows(url, "samples") == 24
    assert read_state(gallery) == read_server_state(url)
