"""The log's own clock, which decides when visits expire.

A Pi has no real-time clock, so the system clock may be wrong by years. The log's clock advances
with the uptime, which is a lower bound on the time that has passed, and adopts the system clock
only when that agrees with it or is synchronized.
"""

import ctypes
import time
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple

from .database import GalleryFile

TOLERANCE_SECONDS = 3600.0
MAX_PLAUSIBLE_GAP_SECONDS = 30 * 86400.0
"""A synchronized clock that is further ahead must first run steadily for `TOLERANCE_SECONDS`."""
_PROPERTY = "clock"
_TIME_ERROR = 5


class ClockReading(NamedTuple):
    system_time: float
    log_time: float
    uptime: float
    is_synchronized: bool

    @property
    def is_trusted(self) -> bool:
        return self.log_time == self.system_time


def get_system_time() -> float:
    return time.time()


def get_uptime() -> float:
    """Includes suspension, where the system counts it."""
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


@cache
def get_boot_id() -> str:
    path = Path("/proc/sys/kernel/random/boot_id")
    return path.read_text().strip() if path.exists() else ""


def is_clock_synchronized() -> bool:
    """Whether NTP has set the system clock. A zeroed `timex` only reads the kernel's state."""
    adjtimex = getattr(ctypes.CDLL(None), "adjtimex", None)
    return adjtimex is None or 0 <= adjtimex(ctypes.create_string_buffer(512)) < _TIME_ERROR


def _estimate_log_time(gallery: GalleryFile, uptime: float) -> float | None:
    if state := gallery.get_property(_PROPERTY):
        is_same_boot = state["boot_id"] == get_boot_id() and uptime >= state["uptime"]
        return float(state["log_time"] + uptime - (state["uptime"] if is_same_boot else 0))
    newest = gallery.fetch_value("select max(log_time) from visits")
    return datetime.fromisoformat(newest).timestamp() if newest else None


def read_clock(
    gallery: GalleryFile, steady_seconds: float = 0, *, is_confirmed: bool = False
) -> ClockReading:
    """`steady_seconds` is how long the caller has seen the system clock run without a step.

    With `is_confirmed`, the system clock is treated as synchronized.
    """
    now, uptime, is_synchronized = get_system_time(), get_uptime(), is_clock_synchronized()
    estimate = _estimate_log_time(gallery, uptime)
    max_gap = TOLERANCE_SECONDS
    if is_synchronized or is_confirmed:
        max_gap = MAX_PLAUSIBLE_GAP_SECONDS if steady_seconds < TOLERANCE_SECONDS else float("inf")
    log_time = now if estimate is None or abs(now - estimate) <= max_gap else estimate
    return ClockReading(now, log_time, uptime, is_synchronized)


def save_clock(gallery: GalleryFile, reading: ClockReading) -> None:
    state = {"log_time": reading.log_time, "uptime": reading.uptime, "boot_id": get_boot_id()}
    gallery.set_property(_PROPERTY, state)


def to_datetime(seconds: float) -> datetime:
    return datetime.fromtimestamp(max(seconds, 0), UTC)
