import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from edge_face.errors import GalleryError
from edge_face.gallery.backup import export_gallery, import_gallery
from edge_face.gallery.migrations import MIGRATIONS
from edge_face.gallery.retention import get_keep_days
from edge_face.gallery.store import Gallery
from edge_face.gallery.visits import VisitLog

from ..support import grace
from .support import RELEASED, create_released_gallery, list_names, make_samples, read_state

# Each query returns the same rows from format 1 and, with its second form, from format 2.
CONTENT_QUERIES = [
    ("select id, name, key from people",) * 2,
    ("select id, person_id, added, quality, is_them, setting, digest, crop from samples",) * 2,
    ("select sample_id, model_id, vector from vectors",) * 2,
    ("select id, visit_id, time, event, frame, track, score, box from events",) * 2,
    (
        "select id, camera, started, person_id, quality, model_id, vector, crop from visits",
        """select id, camera, started, person_id, quality, model_id, vector, crop
           from visits join visit_images on visit_id = id""",
    ),
]


def read_rows(path, query):
    with closing(sqlite3.connect(path)) as connection:
        return sorted(connection.execute(query))


@pytest.mark.parametrize("dump", sorted(path.name for path in RELEASED.glob("*.sql")))
def test_each_released_format_works_with_the_commands(dump, cli, recognizer):
    create_released_gallery("gallery.db", dump)
    old_path = create_released_gallery("old.db", dump)
    content = old_path.read_bytes()
    assert [(line["name"], line["samples"]) for line in cli("people", "--json").lines] == [
        ("Zoë", 2)
    ]
    names = [line["name"] for line in cli("events", "--json").lines]
    assert names == ["Zoë"] * ("export" not in dump)
    assert recognizer.identify(grace())[0].name is None
    assert (
        "3 new samples, including 1 correction"
        in cli("import", old_path, "--gallery", "new.db").err
    )
    assert old_path.read_bytes() == content


def test_format_1_keeps_every_row_id_and_entity_id():
    changes = "update sqlite_sequence set seq = 70"
    path = create_released_gallery("old.db", changes=changes)
    expected = [read_rows(path, query) for query, _ in CONTENT_QUERIES]
    with Gallery(path) as gallery:
        assert gallery.get_person("zoë").entity_key == "zoe_2752b886"
        assert get_keep_days(gallery) == 36500
        assert VisitLog(gallery).get_visit(1).outcome == "recognized"
        assert gallery.fetch_rows("pragma foreign_key_check") == []
        assert (
            all(expected) and [read_rows(path, query) for _, query in CONTENT_QUERIES] == expected
        )
        assert gallery.add_samples("new", make_samples(1)) == [71]


@pytest.mark.parametrize(
    "changes",
    [
        "",
        "update people set name = 'Zed', key = 'zed'",
        "pragma foreign_keys = on; delete from samples where id = 1",
    ],
    ids=["identical", "renamed", "oldest sample removed"],
)
def test_copies_that_were_migrated_apart_merge_into_one_person(changes):
    with (
        Gallery(create_released_gallery("first.db")) as first,
        Gallery(create_released_gallery("second.db", changes=changes)) as second,
    ):
        import_gallery(first, second.path)
        import_gallery(second, first.path)
        assert [count for _, count in list_names(first)] == [2]
        assert read_state(first) == read_state(second)


def test_a_format_1_backup_does_not_revive_someone_forgotten_after_the_migration():
    changes = "pragma foreign_keys = on; delete from samples where id = 1"
    backup = create_released_gallery("backup.db", "version_1_export.sql")
    with Gallery(create_released_gallery("gallery.db", changes=changes)) as gallery:
        gallery.forget("Zoë")
        assert list(import_gallery(gallery, backup).still_forgotten.values()) == ["Zoë"]
        assert gallery.people() == []
        export_gallery(gallery, backup)


def test_a_person_duplicated_by_a_format_1_import_is_kept():
    changes = """insert into people (name, key) values ('Zed', 'zed');
                 insert into samples select null, 2, added, quality, is_them, setting, digest, crop
                 from samples"""
    with Gallery(create_released_gallery("old.db", changes=changes)) as gallery:
        assert list_names(gallery) == [("Zed", 2), ("Zoë", 2)]


def test_a_modified_format_1_export_is_rejected(gallery):
    changes = "update people set name = 'Zed'"
    with pytest.raises(GalleryError, match="damaged"):
        import_gallery(
            gallery, create_released_gallery("backup.db", "version_1_export.sql", changes)
        )


KILLED_MIGRATION = """
import os
from edge_face.gallery.migrations import MIGRATIONS
from edge_face.gallery.store import Gallery
migrate = MIGRATIONS.pop()
def migrate_and_die(connection):
    connection.execute("pragma cache_size = 1")  # Forces uncommitted pages into the file.
    migrate(connection)
    os.kill(os.getpid(), 9)
MIGRATIONS.append(migrate_and_die)
Gallery()
"""


def test_a_killed_migration_is_repeated():
    path = create_released_gallery("gallery.db")
    content = path.read_bytes()
    assert subprocess.run([sys.executable, "-c", KILLED_MIGRATION]).returncode == -9
    assert path.read_bytes() != content
    with Gallery() as gallery, Gallery(create_released_gallery("reference.db")) as reference:
        assert read_state(gallery) == read_state(reference)


def test_a_later_migration_is_atomic_and_applies_to_exports(gallery, request):
    gallery.add_samples("a", make_samples())
    export_gallery(gallery, "backup")
    request.addfinalizer(MIGRATIONS.pop)
    MIGRATIONS.append(lambda db: (db.execute("alter table people add note"), db.execute("invalid")))
    with pytest.raises(GalleryError):
        Gallery()
    MIGRATIONS[-1] = lambda db: db.execute("alter table people add note")
    with Gallery() as migrated, Gallery("new.db") as new:
        assert migrated.fetch_rows("select name, note from people") == [("a", None)]
        assert import_gallery(new, "backup").added_sample_count == 3
