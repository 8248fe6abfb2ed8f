"""CSV in which a spreadsheet leaves users' text as text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

_FORMULA_PREFIXES = "=", "+", "-", "@", "\t", "\r"
# A staff number would lose its leading zeros, and 3-1 or "May 5" would become a date.
_VALUE_PATTERN = re.compile(
    r"[\d\W]*\d[\d\W]*(e[+-]?\d+|[ap]m)?|true|false|#.*"
    r"|(?=.*\d)[\d\W]*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[\d\W]*",
    re.IGNORECASE,
)
_ROWS_PER_CHUNK = 1000


def escape_formula(value: Any) -> Any:
    """Prefix an apostrophe to text that a spreadsheet would evaluate."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_PREFIXES) else value


def escape_name(name: str) -> str:
    """Like `escape_formula`, and also for text that would become a number, date or boolean."""
    return f"'{name}" if _VALUE_PATTERN.fullmatch(name) else str(escape_formula(name))


def format_csv(header: Iterable[str], rows: Iterable[Iterable[Any]]) -> Iterator[bytes]:
    """Chunks of UTF-8. Without the byte order mark, Excel would assume a legacy code page."""
    remaining_rows, encoding = chain([header], rows), "utf-8-sig"
    while chunk := list(islice(remaining_rows, _ROWS_PER_CHUNK)):
        csv.writer(buffer := io.StringIO()).writerows(chunk)
        yield buffer.getvalue().encode(encoding)
        encoding = "utf-8"
