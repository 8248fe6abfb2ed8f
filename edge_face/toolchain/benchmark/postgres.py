"""A temporary PostgreSQL cluster on loopback, from Debian's package."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from ...errors import DataError, MissingDependencyError

START_TIMEOUT_SECONDS = 120


def _find_program_directory() -> Path:
    programs = list(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not programs:
        raise MissingDependencyError("PostgreSQL is missing. Run: sudo apt install postgresql")
    return max(programs, key=lambda path: float(path.parts[-3])).parent


class TemporaryPostgres:
    """The superuser `postgres` needs no password. Every other role needs one."""

    def __init__(self, **configuration: object) -> None:
        """`configuration` holds the server's parameters, such as `fsync="off"`."""
        self._programs, self._configuration = _find_program_directory(), configuration
        self.directory = Path(tempfile.mkdtemp(prefix="edge-face-postgres-"))
        self._database_numbers = itertools.count()
        self.process: subprocess.Popen[bytes] | None = None
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.port = listener.getsockname()[1]
        self._process_options: dict[str, Any] = {"cwd": self.directory}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            shutil.chown(self.directory, "postgres")
            self._process_options |= {"user": "postgres", "group": "postgres", "extra_groups": []}
        self.run_program(
            "initdb", "-D", "data", "-U", "postgres", "-E", "UTF8", "--no-locale", "-N"
        )
        (self.directory / "data/pg_hba.conf").write_text(
            "host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        )

    def run_program(self, name: str, *argv: str, stdin: bytes = b"") -> bytes:
        """Run one of PostgreSQL's programs against this cluster, and return its output."""
        process = subprocess.run(
            [self._programs / name, *argv],
            input=stdin,
            capture_output=True,
            env={"PGHOST": "127.0.0.1", "PGPORT": str(self.port), "PGUSER": "postgres"},
            **self._process_options,
        )
        if process.returncode:
            raise DataError(f"{name} failed: {process.stderr.decode(errors='replace')}")
        return bytes(process.stdout)

    def start(self, **configuration: object) -> None:
        parameters = self._configuration | configuration
        parameters |= {"listen_addresses": "127.0.0.1", "port": self.port}
        argv = [f"--{key}={value}" for key, value in parameters.items()]
        log_path, deadline = self.directory / "log", time.monotonic() + START_TIMEOUT_SECONDS
        while True:
            # After a kill, a start fails until the old server's processes have exited.
            if not self.process or self.process.poll() is not None:
                with log_path.open("ab") as log:
                    self.process = subprocess.Popen(
                        [self._programs / "postgres", "-D", "data", "-k", "", *argv],
                        stderr=log,
                        **self._process_options,
                    )
            try:
                self.run_program("pg_isready")
                return
            except DataError:
                if time.monotonic() > deadline:
                    raise DataError(f"No server started: {log_path.read_text()[-2000:]}") from None
                time.sleep(0.1)

    def create_database(self) -> str:
        """Returns the URL of a new, empty database."""
        self.run_program("createdb", name := f"site{next(self._database_numbers)}")
        return f"postgresql://postgres@127.0.0.1:{self.port}/{name}"

    def read_cpu_seconds(self) -> float:
        """User and system time so far, of the server and its children, whether running or not."""
        assert self.process
        ticks = 0
        for path in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                fields = path.read_text().rpartition(")")[2].split()
                if str(self.process.pid) in (path.parent.name, fields[1]):
                    ticks += sum(map(int, fields[11:15]))
        return ticks / os.sysconf("SC_CLK_TCK")

    def stop(self) -> None:
        """SIGQUIT ends every process without a checkpoint, so the next start runs recovery."""
        if self.process:
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait()

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self.directory)
