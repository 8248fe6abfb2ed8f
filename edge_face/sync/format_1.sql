-- Idempotent, so that it can also restore the rows of a server whose tables were truncated.

create table if not exists server (
    version integer not null
);

-- Numbers are drawn only under the lock on `server`, so their order is the order of the commits.
create sequence if not exists change_sequence;

create table if not exists commits (
    number bigint generated always as identity primary key,
    uid uuid not null unique default gen_random_uuid()
);

create table if not exists people (
    uid text collate "C" primary key,
    name text not null,
    name_version bigint not null,
    consent_note text,
    consent_expiry date,
    consent_version bigint not null,
    sequence bigint not null unique default nextval('change_sequence')
);

create table if not exists samples (
    uid text collate "C" primary key,
    person_uid text collate "C" not null references people on delete cascade,
    added text not null,
    quality double precision not null,
    is_them boolean not null,
    lighting bytea not null,
    digest text not null,
    crop bytea not null,
    sequence bigint not null unique default nextval('change_sequence')
);
create index if not exists samples_person on samples (person_uid);
alter table samples alter crop set storage external;

create table if not exists vectors (
    sample_uid text collate "C" references samples on delete cascade,
    model_digest text collate "C",
    vector bytea not null,
    quality double precision not null,
    model_name text not null,
    primary key (sample_uid, model_digest)
);

create table if not exists tombstones (
    uid text collate "C" primary key,
    kind text not null,
    person_uid text collate "C",
    sequence bigint not null unique default nextval('change_sequence')
);

create table if not exists links (
    first_uid text collate "C",
    second_uid text collate "C",
    sequence bigint not null unique default nextval('change_sequence'),
    primary key (first_uid, second_uid)
);
create index if not exists links_second on links (second_uid);

create table if not exists visits (
    uid text collate "C" primary key,
    device text not null,
    camera text not null,
    started timestamptz not null,
    ended timestamptz not null,
    outcome text not null,
    person_uid text collate "C" references people on delete cascade,
    score double precision,
    threshold double precision,
    reason text,
    is_live boolean,
    is_edited boolean not null,
    events jsonb not null,
    keep_days double precision not null,
    expires timestamptz not null,
    version bigint not null
);
create index if not exists visits_person on visits (person_uid);
create index if not exists visits_started on visits (started);
create index if not exists visits_ended on visits (ended);
create index if not exists visits_expires on visits (expires);

create table if not exists visit_tombstones (
    uid text collate "C" primary key
);

create or replace view visit_log as
select visits.uid as visit_id, device, camera, started, ended, outcome, person_uid, name, score,
       threshold, reason, is_live, is_edited, keep_days
from visits left join people on people.uid = person_uid
where expires > now();

create or replace view event_log as
select visits.uid as visit_id, device, camera, started, ended, e.number, e.time, e.event, e.frame,
       e.track, people.uid as person_uid, name, e.score, e.box, e.threshold, e.is_live, e.reason
from visits cross join jsonb_to_recordset(events) as e (
    number bigint, time timestamptz, event text, frame bigint, track bigint, is_named boolean,
    score double precision, box jsonb, threshold double precision, is_live boolean, reason text
)
left join people on people.uid = person_uid and is_named
where expires > now();

-- Rows that another program deletes are lost data, not removals. Without its last commit in the
-- history, each device sends all of its records again.
create or replace function reset_history() returns trigger language plpgsql as $$
begin
    if current_setting('edge_face.is_device', true) is distinct from 'on' then
        delete from edge_face.commits;
    end if;
    return null;
end $$;

do $$
declare
    table_name text;
begin
    foreach table_name in array array['people', 'samples', 'tombstones', 'links'] loop
        execute format('drop trigger if exists reset_history on %I', table_name);
        execute format(
            'create trigger reset_history after delete or truncate on %I '
            'execute function reset_history()', table_name
        );
    end loop;
end $$;
