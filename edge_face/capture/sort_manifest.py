"""The hidden file that marks a directory as the output of `sort`, and lists its photos."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ..errors import MediaError
from ..files import write_atomically

MANIFEST_NAME = ".edge-face-sort.json"


@dataclass(frozen=True)
class SortedPhoto:
    source: str
    """The original's absolute path."""
    box: tuple[int, int, int, int]
    """The face for which the photo is in this directory."""


@dataclass(frozen=True)
class SortManifest:
    directory_name: str
    """The name that `sort` gave the directory. Any other name is the user's."""
    person_uid: str | None = None
    """None for a group of unknown faces."""
    photos: dict[str, SortedPhoto] = field(default_factory=dict)
    """By file name."""


def has_manifest(directory: Path) -> bool:
    return os.path.exists(directory / MANIFEST_NAME)


def read_manifest(directory: Path) -> SortManifest | None:
    if not has_manifest(directory):
        return None
    import cattrs  # Its import is slow, and most directories have no manifest.

    path = directory / MANIFEST_NAME
    try:
        return cattrs.structure(json.loads(path.read_bytes()), SortManifest)
    except (ValueError, TypeError, cattrs.BaseValidationError) as error:
        raise MediaError(f"{path} is damaged. Delete it, and move its directory away.") from error


def write_manifest(directory: Path, manifest: SortManifest) -> None:
    with write_atomically(directory / MANIFEST_NAME) as path:
        path.write_text(json.dumps(asdict(manifest)))
