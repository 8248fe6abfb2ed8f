"""Schema migrations. `PRAGMA user_version` is the number of them that a file has had."""

import sqlite3
from collections.abc import Callable

from . import format_1, format_2

MIGRATIONS: list[Callable[[sqlite3.Connection], None]] = [format_1.migrate, format_2.migrate]
"""Append only: a released migration is never changed."""
