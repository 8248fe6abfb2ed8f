create table people (
    id integer primary key autoincrement,
    uid text not null unique,
    name text not null,
    key text not null,
    search_key text not null,
    name_version integer not null,
    consent_note text,
    consent_expiry text,
    consent_version integer not null default 0,
    entity_key text not null
);
create index people_key on people (key);

create table samples (
    id integer primary key autoincrement,
    uid text not null unique,
    person_id integer not null references people (id) on delete cascade,
    added text not null,
    quality real not null,
    is_them integer not null,
    setting blob not null,
    digest text not null,
    crop blob not null
);
create index samples_summary on samples (person_id, is_them, added, setting);

alter table models add column impostors text;

create table vectors (
    sample_id integer not null references samples (id) on delete cascade,
    model_id integer not null references models (id),
    quality real not null,
    vector blob not null,
    primary key (sample_id, model_id)
) without rowid;

create table tombstones (
    id integer primary key,
    uid text not null unique,
    kind text not null,
    person_uid text
);

create table links (
    id integer primary key,
    first_uid text not null,
    second_uid text not null,
    unique (first_uid, second_uid)
);
create index links_second on links (second_uid);

create table merged_people (
    id integer primary key,
    person_id integer not null references people (id) on delete cascade
);
create index merged_people_person on merged_people (person_id);

create table visits (
    id integer primary key autoincrement,
    uid text not null unique,
    camera text not null,
    started text not null,
    ended text not null,
    log_time text not null,
    clock_segment integer,
    outcome text not null,
    person_id integer references people (id) on delete cascade,
    nearest_person_id integer references people (id) on delete set null,
    score real,
    threshold real,
    reason text,
    is_live integer,
    is_edited integer not null default 0,
    is_dismissed integer not null default 0,
    group_id integer
);
create index visits_person on visits (person_id, started);
create index visits_nearest on visits (nearest_person_id);
create index visits_started on visits (started);
create index visits_camera on visits (camera, started);
create index visits_log_time on visits (log_time);

create table visit_images (
    visit_id integer primary key references visits (id) on delete cascade,
    quality real not null,
    model_id integer not null references models (id),
    vector blob not null,
    crop blob not null
);
create index visit_images_model on visit_images (model_id);

create table events (
    id integer primary key,
    visit_id integer not null references visits (id) on delete cascade,
    time text not null,
    event text not null,
    frame integer not null,
    track integer not null,
    score real,
    box text not null,
    threshold real,
    reason text,
    is_live integer
);
create index events_visit on events (visit_id);
create index events_time on events (time);

create table edits (
    id integer primary key autoincrement,
    undo text not null
);

create table properties (
    key text primary key,
    value text not null
) without rowid;

create table changes (
    sequence integer primary key autoincrement,
    table_name text not null,
    row_id integer not null,
    origin text,
    unique (table_name, row_id)
);

create table revisions (
    number integer primary key autoincrement,
    person_id integer,
    nonce integer not null default (random() >> 11)
);
insert into revisions (person_id) values (null)
