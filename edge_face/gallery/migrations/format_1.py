"""Format 1, as released. Every gallery starts here."""

import sqlite3

APPLICATION_ID = int.from_bytes(b"face")

_SCHEMA = """
create table people (
    id integer primary key autoincrement,
    name text not null,
    key text not null unique
);
create table samples (
    id integer primary key autoincrement,
    person_id integer not null references people (id) on delete cascade,
    added text not null,
    quality real not null,
    is_them integer not null,
    setting blob not null,
    digest text not null,
    crop blob not null,
    unique (person_id, digest)
);
create index samples_summary on samples (person_id, is_them, quality, setting);
create table models (
    id integer primary key,
    name text not null,
    digest text not null unique
);
create table vectors (
    sample_id integer not null references samples (id) on delete cascade,
    model_id integer not null references models (id),
    vector blob not null,
    primary key (sample_id, model_id)
) without rowid;
create table visits (
    id integer primary key autoincrement,
    camera text not null,
    started text not null,
    expires text not null,
    person_id integer references people (id) on delete cascade,
    quality real,
    model_id integer references models (id),
    vector blob,
    crop blob
);
create index visits_person on visits (person_id);
create index visits_expiry on visits (expires);
create table events (
    id integer primary key,
    visit_id integer not null references visits (id) on delete cascade,
    time text not null,
    event text not null,
    frame integer not null,
    track integer not null,
    score real,
    box text not null
);
create index events_visit on events (visit_id);
create table revision (number integer not null);
insert into revision values (0)
"""


def migrate(connection: sqlite3.Connection) -> None:
    for statement in _SCHEMA.split(";"):
        connection.execute(statement)
    for table in "people", "samples":
        for operation in "insert", "update", "delete":
            connection.execute(
                f"create trigger {table}_{operation} after {operation} on {table} "
                "begin update revision set number = number + 1; end"
            )
    connection.execute(f"pragma application_id = {APPLICATION_ID}")
