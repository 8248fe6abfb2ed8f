"""Finding the photos and videos under a list of paths."""

import os
from collections.abc import Iterable, Iterator

PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".avif", ".heic", ".heif", ".hif"}
    | {".tif", ".tiff", ".bmp", ".gif", ".jp2", ".j2k", ".jpf", ".jpx", ".ppm", ".pgm", ".pnm"}
)
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mjpeg", ".mjpg", ".mpg", ".mpeg"}
    | {".ts", ".mts", ".m2ts", ".3gp", ".wmv", ".asf", ".flv", ".ogv", ".dav"}
    | {".h264", ".264", ".h265", ".265", ".hevc"}
)

PathInput = str | os.PathLike[str]


def _get_suffix(path: PathInput) -> str:
    return os.path.splitext(path)[1].lower()


def is_video(path: PathInput) -> bool:
    return _get_suffix(path) in VIDEO_SUFFIXES


def is_hidden(name: str) -> bool:
    """Dot files, and the thumbnail directories of Synology and of macOS archives."""
    return name.startswith(".") or name in ("@eaDir", "__MACOSX")


def _walk_directory(
    directory: str, suffixes: frozenset[str], ancestors: frozenset[str]
) -> Iterator[str]:
    real_path = os.path.realpath(directory)
    if real_path in ancestors:  # A symbolic link cycle.
        return
    try:
        entries = sorted(os.scandir(directory), key=lambda entry: entry.name)
    except OSError:
        yield directory  # Reading it fails too, so it is reported with the unreadable files.
        return
    for entry in entries:
        if is_hidden(entry.name):
            continue
        if entry.is_dir():
            yield from _walk_directory(entry.path, suffixes, ancestors | {real_path})
        elif _get_suffix(entry.name) in suffixes and (entry.is_file() or entry.is_symlink()):
            yield entry.path


def list_files(
    paths: PathInput | Iterable[PathInput], suffixes: frozenset[str] = PHOTO_SUFFIXES
) -> list[str]:
    """Replace each directory in `paths` with the files under it that have one of `suffixes`."""
    files: list[str] = []
    for item in [paths] if isinstance(paths, str | os.PathLike) else paths:
        path = os.fspath(item)
        files += _walk_directory(path, suffixes, frozenset()) if os.path.isdir(path) else [path]
    return files
