"""Suppresses the converters' Python and C++ log output."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from ..files import suppress_output


@contextmanager
def suppress_library_output() -> Iterator[None]:
    """Restores logging and the warning filters on exit, including changes that imports made."""
    root = logging.getLogger()
    disabled_level, level, handlers = root.manager.disable, root.level, root.handlers[:]
    logging.disable(logging.WARNING)
    try:
        with suppress_output(1), suppress_output(2), warnings.catch_warnings(action="ignore"):
            yield
    finally:
        root.handlers[:] = handlers
        root.setLevel(level)
        logging.disable(disabled_level)
