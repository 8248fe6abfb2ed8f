"""The text forms of `since` and `until`, in commands and queries."""

import re
from datetime import date, datetime, time, timedelta

from .errors import SettingsError

TIME_HELP = "An ISO 8601 date or time, today, yesterday, or an age such as 2h."
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_DAYS_AGO = {"today": 0, "yesterday": 1}
_MAX_DATE_LENGTH = len("2027-01-31")


def _parse_time(text: str, *, is_end: bool) -> datetime:
    value = text.strip()
    try:
        if age := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw])", value):
            return datetime.now().astimezone() - timedelta(**{_UNITS[age[2]]: float(age[1])})
        if value.lower() in _DAYS_AGO:
            day = date.today() - timedelta(_DAYS_AGO[value.lower()])
        elif len(value) <= _MAX_DATE_LENGTH:
            day = date.fromisoformat(value)
        else:
            return datetime.fromisoformat(value).astimezone()
        # The day is added before the time zone, because a day may have 23 or 25 hours.
        return datetime.combine(day + timedelta(is_end), time()).astimezone()
    except (ValueError, OverflowError):
        raise SettingsError(
            f"{text!r} is not a time. Give one such as 2027-01-31, 2027-01-31T08:30, yesterday "
            "or 2h."
        ) from None


def parse_time_range(
    since: str | None, until: str | None
) -> tuple[datetime | None, datetime | None]:
    """The inclusive start and the exclusive end. A day given as `until` is included."""
    return (
        None if since is None else _parse_time(since, is_end=False),
        None if until is None else _parse_time(until, is_end=True),
    )
