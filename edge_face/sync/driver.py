"""Imports psycopg, which is optional."""

from typing import Any, TypeAlias

from ..errors import MissingDependencyError

try:
    import psycopg as psycopg
except ImportError as error:
    raise MissingDependencyError(
        'PostgreSQL needs the sync extra. Run: pip install "edge-face[sync]" (on 32-bit ARM, also: '
        "sudo apt install libpq5)."
    ) from error

Connection: TypeAlias = psycopg.Connection[tuple[Any, ...]]
