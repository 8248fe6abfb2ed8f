"""Finding damage in a gallery's file."""

import hashlib
from concurrent.futures import ThreadPoolExecutor

from .checksum import compute_checksum, read_checksum
from .namesakes import describe_namesakes
from .store import Gallery


def is_file_intact(gallery: Gallery) -> bool:
    """Checks SQLite's structures and, for an export, its checksum. Crops are checked apart."""
    with gallery.read_transaction():
        if gallery.fetch_column("pragma integrity_check") != ["ok"]:
            return False
        checksum = read_checksum(gallery.connection)
        return checksum is None or checksum == compute_checksum(gallery.connection)


def list_damaged_samples(gallery: Gallery) -> list[int]:
    """The ids of the samples whose crops do not match their digests."""
    with gallery.read_transaction():
        query = "select id, cast(digest as blob), cast(crop as blob) from samples"
        return [
            sample_id
            for sample_id, digest, crop in gallery.connection.execute(query)
            if hashlib.sha256(crop).hexdigest().encode() != digest
        ]


def describe_sample(gallery: Gallery, sample_id: int) -> str:
    sample = gallery.get_sample(sample_id)
    kind = "sample" if sample.is_them else "correction"
    return f"{kind} {sample.uid} of {gallery.get_person(sample.person_id).name}"


def check_gallery(gallery: Gallery) -> list[str]:
    """A message for each problem, with its remedy."""
    # Both checks read the whole file, and release the GIL, so they run on two connections.
    with Gallery(gallery.path, read_only=True) as reader, ThreadPoolExecutor(1) as executor:
        damaged_samples = executor.submit(list_damaged_samples, reader)
        if not is_file_intact(gallery):
            return [f"{gallery.path} is damaged. Move it aside, and import a backup."]
    problems = [
        f"The crop of {describe_sample(gallery, sample_id)} is damaged. Import a backup to repair "
        "it, or remove that sample."
        for sample_id in damaged_samples.result()
    ]
    return problems + [describe_namesakes(people) for people in gallery.list_namesakes()]
