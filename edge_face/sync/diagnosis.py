"""The server's check in `doctor`."""

from ..errors import SyncError
from ..text import format_count
from .history import read_status
from .schema import MIGRATIONS, check_can_migrate, read_version
from .server import Server

_SELECT_UNWRITABLE_TABLES = """
    select tablename from pg_tables, unnest(array['select', 'insert', 'update', 'delete']) as action
    where schemaname = 'edge_face' and not has_table_privilege(quote_ident(tablename), action)
    group by tablename order by tablename"""


def describe_server(server: Server) -> str:
    with server.use_connection() as connection:
        encryption = "TLS" if connection.pgconn.ssl_in_use else "no TLS"
        summary = (
            f"{server.label}, PostgreSQL {connection.info.server_version // 10000}, {encryption}"
        )
        if connection.execute("show transaction_read_only").fetchone() == ("on",):
            raise SyncError(f"{server.label} is read-only. Give the URL of the primary server.")
        if (version := read_version(connection)) < len(MIGRATIONS):
            check_can_migrate(connection)
            return f"{summary}; the next sync {'migrates' if version else 'creates'} its tables"
        if tables := [table for (table,) in connection.execute(_SELECT_UNWRITABLE_TABLES)]:
            raise SyncError(
                f"The role {connection.info.user} cannot write to {', '.join(tables)} on "
                f"{server.label}. Use the role that owns the schema edge_face."
            )
        read_status(connection, None)
        ((person_count,),) = connection.execute("select count(*) from people")
    return f"{summary}, format {version}, {format_count(person_count, 'person', 'people')}"
