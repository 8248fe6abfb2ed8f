"""The server's history of commits, by which a device detects an emptied or restored server."""

from datetime import datetime
from typing import NamedTuple

from .driver import Connection
from .schema import check_version

MAX_COMMITS = 200_000
"""A device whose last commit is older compares all of its ids with the server's again."""

_SELECT_STATUS = """
    select (select coalesce(max(version), 0) from server),
           exists (select from commits where uid = %s::uuid),
           (select uid::text from commits order by number desc limit 1),
           greatest(0, (select max(sequence) from people), (select max(sequence) from samples),
                    (select max(sequence) from tombstones), (select max(sequence) from links)),
           coalesce((select min(expires) from visits) <= now(), false), now()"""


class ServerStatus(NamedTuple):
    version: int
    has_commit: bool
    """Whether the history contains the commit that was asked about, and so all before it."""
    last_commit_uid: str | None
    last_sequence: int
    has_expired_visits: bool
    time: datetime


def read_status(connection: Connection, commit_uid: str | None) -> ServerStatus:
    """One statement of index lookups, whatever the size of the tables."""
    status = ServerStatus._make(next(connection.execute(_SELECT_STATUS, [commit_uid])))
    check_version(status.version)
    return status


def record_commit(connection: Connection) -> str:
    """Add the current write transaction to the history, and return its uid."""
    ((uid,),) = connection.execute(
        """with new_commit as (insert into commits default values returning number, uid),
           pruned as (delete from commits where number <= (select number from new_commit) - %s)
           select uid::text from new_commit""",
        [MAX_COMMITS],
    )
    return str(uid)
