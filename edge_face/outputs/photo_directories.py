"""Writes the directories of `sort`. It never removes a file whose content would be lost."""

import errno
import filecmp
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from ..capture.file_discovery import is_hidden
from ..capture.sort_manifest import (
    MANIFEST_NAME,
    SortedPhoto,
    SortManifest,
    has_manifest,
    read_manifest,
    write_manifest,
)
from ..errors import MediaError
from ..files import write_atomically
from ..gallery.names import make_name_key

MAX_STEM_BYTES = 230
"""A file name has at most 255 bytes, including any number and suffix."""
_RESERVED_CHARACTERS = re.compile(r'[/\\:*?"<>|]|^\.|\.$|^@(?=eaDir$)|^_(?=_MACOSX$)')
"""What FAT and SMB reject, and what would make a directory hidden."""


@dataclass(frozen=True)
class PhotoGroup:
    name: str | None
    """The person's name; None for a group of unknown faces."""
    person_uid: str | None
    photos: list[SortedPhoto]
    directory: Path = Path()


def _iterate_names(stem: str, suffix: str = "") -> Iterator[str]:
    stem = os.fsencode(stem)[:MAX_STEM_BYTES].decode(errors="ignore")
    yield stem + suffix
    yield from (f"{stem} ({number}){suffix}" for number in count(2))


def _list_visible_names(directory: Path) -> set[str]:
    return {name for name in os.listdir(directory) if not is_hidden(name)}


def _is_duplicate(path: Path, source: str) -> bool:
    """Whether `path` is still the link or the copy that `sort` made."""
    if path.is_symlink():
        return os.readlink(path) == source
    return os.path.isfile(source) and filecmp.cmp(path, source)


class DirectoryWriter:
    """Replaces earlier results for the photos that were read again, and keeps all others."""

    def __init__(self, output_directory: Path, *, copy: bool = False) -> None:
        output_directory.mkdir(parents=True, exist_ok=True)
        self._root, self._copy = output_directory, copy
        self._existing_names = {make_name_key(name): name for name in os.listdir(output_directory)}
        self._manifests = {
            name: manifest
            for name in self._existing_names.values()
            if (manifest := read_manifest(output_directory / name))
        }
        self._sources: set[str] = set()

    def _list_replaceable_names(self, directory_name: str) -> set[str]:
        if not (manifest := self._manifests.get(directory_name)):
            return set()
        return {
            name
            for name in _list_visible_names(self._root / directory_name) & manifest.photos.keys()
            if (source := manifest.photos[name].source) in self._sources
            and _is_duplicate(self._root / directory_name / name, source)
        }

    def _is_usable(self, name: str, person_uid: str | None) -> bool:
        """Whether the existing entry `name` can take a group without mixing it with another."""
        if not (directory := self._root / name).is_dir():
            return False
        if manifest := self._manifests.get(name):
            if manifest.directory_name != name:  # The user has named this group.
                return person_uid is not None
            if person_uid is not None and manifest.person_uid == person_uid:
                return True
        return _list_visible_names(directory) <= self._list_replaceable_names(name)

    def _assign_directories(self, groups: list[PhotoGroup]) -> Iterator[PhotoGroup]:
        unknown_names, used_keys = (f"unknown-{number:03}" for number in count(1)), set()
        for group in groups:
            safe_name = _RESERVED_CHARACTERS.sub("_", group.name or "")
            for name in _iterate_names(safe_name) if group.name else unknown_names:
                existing_name = self._existing_names.get(key := make_name_key(name))
                if key not in used_keys and (
                    existing_name is None or self._is_usable(existing_name, group.person_uid)
                ):
                    used_keys.add(key)
                    yield replace(group, directory=self._root / (existing_name or name))
                    break

    def _write_photo(self, source: str, path: Path) -> None:
        if self._copy:
            with write_atomically(path) as temporary_path:
                shutil.copy2(source, temporary_path)
            return
        try:
            path.symlink_to(source)
        except OSError as error:
            if error.errno in (errno.EPERM, errno.EOPNOTSUPP, errno.ENOSYS):
                raise MediaError(f"{self._root} cannot hold links. Use copy=True.") from error
            raise

    def _update_directory(self, group: PhotoGroup) -> None:
        directory, pending = group.directory, {photo.source: photo for photo in group.photos}
        directory.mkdir(exist_ok=True)
        earlier = self._manifests.get(directory.name, SortManifest(directory.name)).photos
        for name in self._list_replaceable_names(directory.name):
            if earlier[name].source not in pending or (directory / name).is_symlink() == self._copy:
                (directory / name).unlink()
        names = _list_visible_names(directory)
        kept = {n: pending.pop(photo.source, photo) for n, photo in earlier.items() if n in names}
        added, used_names = {}, {name.casefold() for name in names}
        candidates: dict[str, Iterator[str]] = {}
        for photo in pending.values():
            stem, suffix = os.path.splitext(os.path.basename(photo.source).lstrip("."))
            iterator = candidates.setdefault(stem + suffix, _iterate_names(stem, suffix))
            name = next(name for name in iterator if name.casefold() not in used_names)
            added[name] = photo
            used_names.add(name.casefold())
        if not used_names:
            (directory / MANIFEST_NAME).unlink()
            with suppress(OSError):  # It may hold a user's hidden file.
                directory.rmdir()
            return
        # The manifest comes first, so that an interrupted run leaves no unmarked output.
        write_manifest(directory, SortManifest(directory.name, group.person_uid, kept | added))
        for name, photo in added.items():
            self._write_photo(photo.source, directory / name)

    def write_groups(self, groups: list[PhotoGroup], sources: set[str]) -> list[PhotoGroup]:
        """`sources` holds every photo that was read. Returns the groups with their directories."""
        self._sources = sources
        groups = list(self._assign_directories(groups))
        for group in groups:
            self._update_directory(group)
        written_names = {group.directory.name for group in groups}
        for name, manifest in self._manifests.items():
            if name == manifest.directory_name and name not in written_names:
                self._update_directory(PhotoGroup(None, manifest.person_uid, [], self._root / name))
        return groups


def exclude_sorted_photos(paths: list[str]) -> list[str]:
    """Without the output of any `sort`, and with one path for each file."""
    path_by_source: dict[str, str] = {}
    for path in paths:
        source = os.path.realpath(path)
        if not any(has_manifest(Path(item).parent) for item in (path, source)):
            path_by_source.setdefault(source, path)
    return list(path_by_source.values())
