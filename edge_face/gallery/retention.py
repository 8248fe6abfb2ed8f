"""How long the log keeps visits, and how many of their images."""

from . import clock
from .codec import encode_time
from .database import GalleryFile
from .erasure import delete_visits

DEFAULT_KEEP_DAYS = 14.0
MAX_VISIT_IMAGES = 5000
"""About 30 MB. An older visit loses its image and embedding, and stays in the log."""
MAX_CLOCK_LEAD_DAYS = 730
"""An untrusted system clock that is further ahead of the log's clock hides no visits."""
SECONDS_PER_DAY = 86400
SYNC_PROPERTY = "sync"
"""Present in a gallery that has synchronized with a server."""


def get_keep_days(gallery: GalleryFile) -> float:
    return float(gallery.get_property("keep_days", DEFAULT_KEEP_DAYS))


def set_keep_days(gallery: GalleryFile, keep_days: float) -> None:
    """Store the retention period, and apply it to the visits that are already stored."""
    if keep_days != get_keep_days(gallery):
        with gallery.write_transaction():
            gallery.set_property("keep_days", keep_days)
            # The user is asking for this deletion, so it does not wait for NTP.
            reading = clock.read_clock(gallery, is_confirmed=True)
            # The server's copies keep the old period until each visit, or its tombstone, is sent.
            is_replicated = gallery.get_property(SYNC_PROPERTY) is not None
            if expire_visits(gallery, reading, leave_tombstones=is_replicated):
                gallery.request_vacuum()
            if is_replicated:
                gallery.execute("update visits set outcome = outcome")
        gallery.vacuum_if_requested()


def _subtract_days(seconds: float, days: float) -> str:
    return encode_time(clock.to_datetime(seconds - days * SECONDS_PER_DAY))


def get_retention_start(gallery: GalleryFile) -> str:
    """The stored time, by the system clock, before which visits are no longer listed."""
    reading = clock.read_clock(gallery)
    is_wrong = reading.system_time - reading.log_time > MAX_CLOCK_LEAD_DAYS * SECONDS_PER_DAY
    now = reading.log_time if is_wrong else reading.system_time
    return _subtract_days(now, get_keep_days(gallery))


def expire_visits(
    gallery: GalleryFile,
    reading: clock.ClockReading | None = None,
    *,
    leave_tombstones: bool = False,
) -> int:
    """Delete the visits that are certainly older than the retention period. Returns how many.

    Nothing is written if there are none.
    """
    reading, keep_days = reading or clock.read_clock(gallery), get_keep_days(gallery)
    cutoff = _subtract_days(reading.log_time, keep_days) if keep_days else "~"
    condition, values = "log_time < ?1", [cutoff]
    if reading.is_trusted:
        # The log's clock may have lagged when a visit began. A start in the future is wrong.
        condition += " and (started < ?1 or started > ?2)"
        values.append(encode_time(clock.to_datetime(reading.log_time + clock.TOLERANCE_SECONDS)))
    if not gallery.fetch_value(f"select 1 from visits where {condition} limit 1", *values):
        return 0
    with gallery.write_transaction():
        clock.save_clock(gallery, reading)
        if leave_tombstones:
            query = f"select id from visits where {condition}"
            return delete_visits(gallery, gallery.fetch_column(query, *values))[0]
        return gallery.execute(f"delete from visits where {condition}", *values).rowcount


def evict_images(gallery: GalleryFile) -> None:
    """Insertion order, not the clock, decides which images are the oldest."""
    excess = (
        gallery.fetch_value("select count(*) from visit_images indexed by visit_images_model")
        - MAX_VISIT_IMAGES
    )
    if excess > 0:
        gallery.execute(
            """delete from visit_images
               where visit_id in (select visit_id from visit_images order by visit_id limit ?)""",
            excess,
        )
