"""The connection to the server: its session settings, transactions and errors."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Self

from ..errors import SyncError, SyncUnavailableError
from .address import parse_address
from .driver import Connection, psycopg
from .history import read_status

STALL_SECONDS = 10
"""A device that holds the write lock, and takes longer to send a statement, is disconnected."""
LOCK_TIMEOUT_SECONDS = 120
"""How long a writer waits while no other writer commits."""

# Without statistics, as after the first upload, the planner would scan whole tables.
_CONFIGURE_SESSION = """
    set search_path = edge_face; set edge_face.is_device = on; set timezone = 'UTC';
    set datestyle = iso; set extra_float_digits = 1; set enable_seqscan = off; set jit = off;
    set default_transaction_isolation = 'read committed';
    set idle_in_transaction_session_timeout = '60s'; set tcp_keepalives_idle = 30;
    set tcp_keepalives_interval = 10; set tcp_keepalives_count = 3"""
_TERMINATE_STALLED_WRITER = """
    select pg_terminate_backend(pid) from pg_stat_activity
    where application_name = 'edge-face' and datname = current_database()
      and usename = current_user and backend_xid is not null and wait_event = 'ClientRead'
      and state_change < now() - make_interval(secs => %s)"""


class Server:
    """Connects on first use, and again after an error. For one thread at a time."""

    def __init__(self, url: str) -> None:
        self._address = parse_address(url)
        self.label = self._address.label
        self._connection: Connection | None = None

    def _translate_error(self, error: psycopg.Error) -> SyncError:
        # The primary message has no row values, and so no names.
        reason = error.diag.message_primary or str(error).partition("\nMultiple connection")[0]
        reason = " ".join(reason.split()).removeprefix("connection failed: ").rstrip(".")
        advice = ""
        if "password" in reason:
            advice = " Put the password in ~/.pgpass, with mode 600, or in PGPASSWORD."
        elif self._address.is_tls_implied and ("SSL" in reason or "certificate" in reason):
            advice = (
                " Off loopback, verified TLS is required: copy the server's certificate to "
                "~/.postgresql/root.crt, or choose another sslmode in the URL."
            )
        is_unavailable = isinstance(error, psycopg.OperationalError)
        message = f"Cannot use {self.label}: {reason}{'' if reason.endswith('?') else '.'}{advice}"
        return SyncUnavailableError(message) if is_unavailable else SyncError(message)

    @contextmanager
    def use_connection(self) -> Iterator[Connection]:
        """A connection in autocommit mode. Errors in the block become a `SyncError`."""
        try:
            if self._connection is None:
                self._connection = psycopg.connect(autocommit=True, **self._address.parameters)
                self._connection.execute(_CONFIGURE_SESSION)
            yield self._connection
        except psycopg.Error as error:
            self.close()
            # The driver's exception holds the connection's parameters, with the password.
            raise self._translate_error(error) from None

    @contextmanager
    def read_transaction(self) -> Iterator[Connection]:
        """A consistent snapshot, which waits for no writer."""
        with self.use_connection() as connection, connection.transaction():
            connection.execute("set transaction isolation level repeatable read, read only")
            yield connection

    @contextmanager
    def write_transaction(self) -> Iterator[Connection]:
        """Holds the one write lock, so that no transaction commits after a later-numbered one."""
        last_commit_uid, deadline = None, time.monotonic() + LOCK_TIMEOUT_SECONDS
        with self.use_connection() as connection:
            while not (transaction := _begin_with_lock(connection)):
                if (uid := read_status(connection, None).last_commit_uid) != last_commit_uid:
                    last_commit_uid, deadline = uid, time.monotonic() + LOCK_TIMEOUT_SECONDS
                elif time.monotonic() > deadline:
                    raise SyncUnavailableError(
                        f"Another session has locked {self.label} for {LOCK_TIMEOUT_SECONDS} s."
                    )
                connection.execute(_TERMINATE_STALLED_WRITER, [STALL_SECONDS])
            with transaction:
                yield connection

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _begin_with_lock(connection: Connection) -> ExitStack | None:
    """The open transaction, or None if the lock is not free within `STALL_SECONDS`."""
    try:
        with ExitStack() as stack:
            stack.enter_context(connection.transaction())
            connection.execute(
                f"""set local lock_timeout = '{STALL_SECONDS + 0.5}s';
                    select from server for update;
                    set local lock_timeout = '{LOCK_TIMEOUT_SECONDS}s'"""
            )
            return stack.pop_all()
    except psycopg.errors.LockNotAvailable:
        return None
