"""Contact sheets: one image for each cluster of faces."""

import math
import os
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

from ..errors import MediaError
from ..gallery.codec import decode_crop
from ..vision.geometry import CROP

COLUMN_COUNT, MAX_FACES_PER_SHEET, JPEG_QUALITY = 10, 200, 90
SHEET_NAME = re.compile(r"group_\d{3,}(_page_\d+)?\.jpg")
SHEET_COMMENT = b"edge-face contact sheet"
"""The JPEG comment that distinguishes a sheet from a user's photo of the same name."""


def is_sheet(path: str | Path) -> bool:
    if not SHEET_NAME.fullmatch(os.path.basename(path)):
        return False
    try:
        with Image.open(path) as image:
            return image.info.get("comment") == SHEET_COMMENT
    except (OSError, Image.DecompressionBombError):
        return False


def exclude_sheets(paths: Iterable[str]) -> list[str]:
    return [path for path in paths if not is_sheet(path)]


def prepare_directory(output_directory: Path) -> list[Path]:
    """Create the directory, and return an earlier run's sheets. Other files are never replaced."""
    output_directory.mkdir(parents=True, exist_ok=True)
    paths = [path for path in output_directory.iterdir() if SHEET_NAME.fullmatch(path.name)]
    for path in paths:
        if not is_sheet(path):
            raise MediaError(
                f"{path} has the name of a contact sheet, but is not marked as one. "
                "Move it, or choose another output directory."
            )
    return paths


def _compose_sheet(crops: list[bytes]) -> Image.Image:
    column_count = min(COLUMN_COUNT, len(crops))
    row_count = math.ceil(len(crops) / column_count)
    tiles = np.zeros((row_count * column_count, CROP, CROP, 3), np.uint8)
    tiles[: len(crops)] = [decode_crop(crop)[..., ::-1] for crop in crops]
    rows = tiles.reshape(row_count, column_count, CROP, CROP, 3).swapaxes(1, 2)
    return Image.fromarray(rows.reshape(row_count * CROP, column_count * CROP, 3))


def write_sheets(groups: dict[int, list[bytes]], output_directory: Path) -> None:
    """Replace an earlier run's sheets with those of `groups`, which holds JPEG crops."""
    for path in prepare_directory(output_directory):
        path.unlink()
    for group, crops in groups.items():
        for page, start in enumerate(range(0, len(crops), MAX_FACES_PER_SHEET), 1):
            name = f"group_{group:03}{f'_page_{page}' if page > 1 else ''}.jpg"
            sheet = _compose_sheet(crops[start : start + MAX_FACES_PER_SHEET])
            sheet.save(output_directory / name, quality=JPEG_QUALITY, comment=SHEET_COMMENT)
