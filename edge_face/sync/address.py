"""A server's URL as libpq parameters, with TLS by default, and as text without its password."""

import os
import ssl
from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path
from typing import Any

from ..capture.redaction import escape_userinfo
from ..errors import SettingsError
from .driver import psycopg

_DEFAULT_PARAMETERS = {
    "connect_timeout": 10,
    # These detect a server that has lost power or its link within about 30 seconds.
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}
_REQUIRED_PARAMETERS = {"application_name": "edge-face", "client_encoding": "UTF8"}


@dataclass(frozen=True)
class ServerAddress:
    label: str
    """The host, port and database, for messages."""
    parameters: dict[str, Any] = field(repr=False)
    is_tls_implied: bool
    """Whether verified TLS is required by default, rather than by the URL."""


def _is_loopback(host: str) -> bool:
    """Includes Unix sockets, which libpq selects for an empty host, a path or `@name`."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() in ("", "localhost") or host.startswith(("/", "@"))


def _is_local(parameters: dict[str, Any]) -> bool:
    def get_value(key: str) -> str:
        return str(parameters.get(key, os.environ.get(f"PG{key.upper()}", "")))

    # A service file can name any host.
    hosts = f"{get_value('host')},{get_value('hostaddr')}".split(",")
    return not get_value("service") and all(map(_is_loopback, hosts))


def _get_tls_parameters() -> dict[str, Any]:
    """Trust libpq's own root certificate if there is one, and otherwise the system's."""
    parameters = {"sslmode": "verify-full", "gssencmode": "disable"}
    has_own_root = "PGSSLROOTCERT" in os.environ or (Path.home() / ".postgresql/root.crt").exists()
    if not has_own_root and (system_roots := ssl.get_default_verify_paths().cafile):
        parameters["sslrootcert"] = system_roots
    return parameters


def _parse_url(url: str) -> dict[str, Any]:
    try:
        if url.lower().startswith(("postgresql://", "postgres://")):
            parameters = psycopg.conninfo.conninfo_to_dict(escape_userinfo(url))
            # An @ in the database's name means that a password was cut at a slash.
            if "@" not in str(parameters.get("dbname")):
                return parameters
    except (psycopg.Error, UnicodeError):
        pass  # libpq's message quotes the URL, with any password.
    raise SettingsError(
        "The server's URL is invalid. Expected postgresql://USER@HOST[:PORT]/DATABASE, optionally "
        "with libpq's parameters, such as ?sslrootcert=FILE. Put the password in ~/.pgpass or "
        "PGPASSWORD."
    )


def parse_address(url: str) -> ServerAddress:
    given = _parse_url(url.strip())
    is_tls_implied = "sslmode" not in given and not _is_local(given)
    tls_parameters = _get_tls_parameters() if is_tls_implied else {}
    port = f":{given['port']}" if given.get("port") else ""
    return ServerAddress(
        f"postgresql://{given.get('host', '')}{port}/{given.get('dbname', '')}",
        _DEFAULT_PARAMETERS | tls_parameters | given | _REQUIRED_PARAMETERS,
        is_tls_implied,
    )
