"""Running under systemd: the unit file, and the watchdog that it expects."""

import contextlib
import getpass
import grp
import os
import re
import socket
import sys
import time
from pathlib import Path

from ..capture.redaction import may_contain_credentials, redact_credentials
from ..errors import SettingsError
from .base import Output

WATCHDOG_SECONDS = 60
MAX_HEARTBEAT_INTERVAL_SECONDS = 5
DEVICE_GROUPS = "video", "plugdev", "apex"
"""For cameras, a USB Coral and a PCIe Coral."""

# A password can be anywhere in a camera's path, so only these common stream names are accepted.
_PATH_TOKEN = (
    r"live|stream(ing)?|video|cam(era)?|ch(annels?)?|main|sub|preview|snapshot|image|h26[45]"
    r"|mj?pe?g|jpe?g|cgi|sdp|\d{1,3}(?!\d)|[/._-]"
)
_HOST = r"(\[[\w:.]+\]|[\w.-]+)(:\d{1,5})?"
_LIBPQ_PARAMETER = (
    r"(host(addr)?|port|dbname|user|passfile|service|ssl(mode|rootcert|cert|key|crl)|gssencmode"
    r"|channel_binding|connect_timeout|target_session_attrs)=[\w/.,:%~+-]*"
)
_PUBLIC_ADDRESS = re.compile(
    rf"(--[\w-]+=)?(\w+://{_HOST}(/({_PATH_TOKEN})*+)?"
    rf"|mqtts?://([\w.%-]+@)?{_HOST}(/[\w/+#.-]*)?"
    rf"|postgres(ql)?://([\w.%-]+@)?({_HOST},?)*+(/[\w.%-]*)?([?&]{_LIBPQ_PARAMETER})*)",
    re.IGNORECASE,
)


def _reject_credentials(argument: str, settings_directory: Path) -> None:
    is_suspect = may_contain_credentials(argument) and not _PUBLIC_ADDRESS.fullmatch(argument)
    if is_suspect or "password=" in argument.lower():
        label = redact_credentials(argument) if is_suspect else "An option"
        raise SettingsError(
            f"{label} may hold a password or token, and every user can read a unit file. "
            f"Put it in the settings file, such as {settings_directory / 'config.toml'}."
        )


def _quote_argument(argument: str) -> str:
    for plain, escaped in ("\\", "\\\\"), ('"', '\\"'), ("\n", "\\n"), ("%", "%%"), ("$", "$$"):
        argument = argument.replace(plain, escaped)
    return f'"{argument}"'


def build_unit(options: list[str], secrets_path: Path) -> str:
    """A unit that runs `edge-face run` with `options`, none of which may hold a credential."""
    for option in options:
        _reject_credentials(option, secrets_path.parent)
    command = " ".join(map(_quote_argument, [sys.executable, "-m", "edge_face", "run", *options]))
    directory, secrets_file = (str(path).replace("%", "%%") for path in (Path.cwd(), secrets_path))
    # A unit that names a missing group does not start.
    existing_groups = {group.gr_name for group in grp.getgrall()}
    groups = " ".join(group for group in DEVICE_GROUPS if group in existing_groups)
    return f"""\
[Unit]
Description=edge-face
After=network.target
StartLimitIntervalSec=0

[Service]
Type=notify
User={getpass.getuser()}
SupplementaryGroups={groups}
WorkingDirectory=-{directory}
EnvironmentFile=-{secrets_file}
ExecStart={command}
Restart=always
RestartSec=5
WatchdogSec={WATCHDOG_SECONDS}
TimeoutStartSec=30min
TimeoutStopSec=10
KillMode=mixed
UMask=0077

[Install]
WantedBy=multi-user.target
"""


class Watchdog(Output):
    """systemd restarts the service if its supervising loop stops calling `send_heartbeat`."""

    def __init__(self, address: str) -> None:
        self._address = "\0" + address[1:] if address.startswith("@") else address
        timeout_seconds = int(os.environ.get("WATCHDOG_USEC", WATCHDOG_SECONDS * 10**6)) / 10**6
        self._interval_seconds = min(MAX_HEARTBEAT_INTERVAL_SECONDS, timeout_seconds / 4)
        self._next_heartbeat_time = 0.0
        self._send_message(b"READY=1")

    def _send_message(self, message: bytes) -> None:
        with (
            contextlib.suppress(OSError),
            socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender,
        ):
            sender.sendto(message, socket.MSG_DONTWAIT, self._address)

    def send_heartbeat(self) -> None:
        if time.monotonic() >= self._next_heartbeat_time:
            self._next_heartbeat_time = time.monotonic() + self._interval_seconds
            self._send_message(b"WATCHDOG=1")

    def close(self, deadline: float) -> None:
        self._send_message(b"STOPPING=1")
