"""Creating and migrating the server's tables, which are in the schema `edge_face`."""

from pathlib import Path

from ..errors import SyncError
from .driver import Connection

MIGRATIONS = [Path(__file__).with_name("format_1.sql")]
"""A released script is never edited. A new format appends one."""
_MIGRATION_LOCK_KEY = int.from_bytes(b"edgeface")
_SUPPORTED_ENCODINGS = "UTF8", "SQL_ASCII"


def check_version(version: int) -> None:
    if version > len(MIGRATIONS):
        raise SyncError(
            f"The server's tables have format {version}, from a newer edge-face. Upgrade this "
            "device; until then it does not synchronize."
        )


def read_version(connection: Connection) -> int:
    """0 if the tables are absent or were truncated. Raises for a newer format."""
    # Unlike `to_regclass`, a query on the catalog sees tables created during this transaction.
    query = "select from pg_tables where schemaname = 'edge_face' and tablename = 'server'"
    if not connection.execute(query).rowcount:
        return 0
    ((version,),) = connection.execute("select coalesce(max(version), 0) from edge_face.server")
    check_version(version)
    return int(version)


def check_can_migrate(connection: Connection) -> bool:
    """Raise unless this role can create the tables. Returns whether the schema exists."""
    ((encoding, user, database, has_schema, can_create),) = connection.execute(
        """select current_setting('server_encoding'), quote_ident(current_user),
                  quote_ident(current_database()), oid is not null,
                  coalesce(has_schema_privilege(oid, 'create'),
                           has_database_privilege(current_database(), 'create'))
           from (select) as one_row left join pg_namespace on nspname = 'edge_face'"""
    )
    if encoding not in _SUPPORTED_ENCODINGS:
        raise SyncError(f"The database {database} has the encoding {encoding}. Names need UTF8.")
    if not can_create:
        fix = (
            "alter schema edge_face owner to"
            if has_schema
            else "create schema edge_face authorization"
        )
        raise SyncError(
            f"The role {user} cannot create the tables. As an administrator, run this in the "
            f"database {database}: {fix} {user}"
        )
    return bool(has_schema)


def apply_migrations(connection: Connection) -> None:
    """One transaction, so that a kill leaves the previous format intact."""
    if read_version(connection) == len(MIGRATIONS):
        return
    with connection.transaction():
        connection.execute("select pg_advisory_xact_lock(%s)", [_MIGRATION_LOCK_KEY])
        if (version := read_version(connection)) == len(MIGRATIONS):
            return
        if not check_can_migrate(connection):
            connection.execute("create schema edge_face")
        if version:  # Waits for a device that is writing in the previous format.
            connection.execute("lock table server")
        for script in MIGRATIONS[version:]:
            connection.execute(script.read_bytes())
        connection.execute("delete from server")
        connection.execute("insert into server (version) values (%s)", [len(MIGRATIONS)])
