"""The throughput of `serve` through the CompreFace API, and its behaviour under overload."""

import asyncio
import os
import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
from werkzeug.datastructures import FileStorage
from werkzeug.test import encode_multipart

from ...capture.file_discovery import list_files
from ...errors import DataError
from . import inputs
from .runner import Runner

IMAGE_SIZE, IMAGE_COUNT = (640, 480), 20
TARGET_RATE, OVERLOAD_RATE = 100, 1000
"""Requests a second."""
PHASE_SECONDS = 5
CLIENT_TIMEOUT_SECONDS = 30
MAX_OPEN_CONNECTIONS = 900
"""Below the usual limit of 1,024 file descriptors."""
Result = tuple[str, float]
"""A request's status or failure, and its latency in seconds."""


def _make_request(path: Path) -> bytes:
    with path.open("rb") as file:
        boundary, body = encode_multipart({"file": FileStorage(file, "image.jpg")})
    return (
        "POST /api/v1/recognition/recognize HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n"
        f"Content-Type: multipart/form-data; boundary={boundary}\r\n"
        f"Content-Length: {len(body)}\r\n\r\n"
    ).encode() + body


async def _send_request(port: int, request: bytes, connections: asyncio.Semaphore) -> Result:
    start_time = time.monotonic()
    try:
        async with asyncio.timeout(CLIENT_TIMEOUT_SECONDS), connections:
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            try:
                writer.write(request)
                status = (await reader.read()).split(b" ", 2)[1].decode()
            finally:
                writer.close()
    except (OSError, IndexError) as error:
        status = type(error).__name__
    return status, time.monotonic() - start_time


async def _send_requests(port: int, requests: list[bytes], rate: int, count: int) -> list[Result]:
    """An open loop: each request is due at a fixed time, however slow the responses are."""
    connections, start_time, tasks = asyncio.Semaphore(MAX_OPEN_CONNECTIONS), time.monotonic(), []
    for index in range(count):
        await asyncio.sleep(start_time + index / rate - time.monotonic())
        request = requests[index % len(requests)]
        tasks.append(asyncio.create_task(_send_request(port, request, connections)))
    return await asyncio.gather(*tasks)


def _read_cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _read_peak_megabytes(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def _measure_phase(pid: int, port: int, requests: list[bytes], rate: int, seconds: int) -> str:
    start_time, start_cpu_seconds = time.monotonic(), _read_cpu_seconds(pid)
    results = asyncio.run(_send_requests(port, requests, rate, rate * seconds))
    elapsed, cpu_seconds = time.monotonic() - start_time, _read_cpu_seconds(pid) - start_cpu_seconds
    counts = Counter(status for status, _ in results)
    median, tail = np.percentile([latency * 1000 for _, latency in results], [50, 99])
    statuses = ", ".join(f"{status}: {count:,}" for status, count in sorted(counts.items()))
    return (
        f"{statuses}; {counts['200'] / elapsed:.0f} recognitions a second, "
        f"{cpu_seconds * 1000 / max(counts['200'], 1):.1f} ms of CPU each; "
        f"latency {median:.0f} ms, 99th percentile {tail:.0f} ms; "
        f"peak {_read_peak_megabytes(pid):.0f} MB"
    )


def measure_server(runner: Runner) -> Iterator[tuple[str, str]]:
    files = list_files(runner.options.people)[:IMAGE_COUNT]
    photos = inputs.make_large_photos(files, IMAGE_SIZE, runner.directory / "requests")
    requests = [_make_request(path) for path in photos]
    (config_path := runner.directory / "serve.toml").write_text('web = "127.0.0.1:0"')
    options = "--config", config_path, "--gallery", runner.gallery
    argv = [sys.executable, "-m", "edge_face", "serve", *map(str, options)]
    with subprocess.Popen(argv, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            first_line = server.stderr.readline()
            if "http://" not in first_line or not (port := urlsplit(first_line.split()[-1]).port):
                raise DataError(f"`serve` did not start: {first_line}")
            asyncio.run(_send_requests(port, requests, TARGET_RATE, IMAGE_COUNT))  # A warm-up.
            for label, rate, seconds in (
                (f"`serve`, {TARGET_RATE} requests a second", TARGET_RATE, PHASE_SECONDS),
                (f"`serve`, {OVERLOAD_RATE:,} a second", OVERLOAD_RATE, PHASE_SECONDS),
                (f"`serve`, {TARGET_RATE} a second again", TARGET_RATE, 1),
            ):
                yield label, _measure_phase(server.pid, port, requests, rate, seconds)
        finally:
            server.terminate()
