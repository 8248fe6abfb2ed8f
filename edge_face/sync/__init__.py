"""Synchronization with a PostgreSQL server. This module imports without the `sync` extra."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..gallery.store import Gallery
    from ..vision.tflite import TfliteModel
    from .report import SyncReport


def sync_gallery(
    gallery: "Gallery", url: str, *, embedder: "TfliteModel | None" = None
) -> "SyncReport":
    """One two-way synchronization with the server at `url`, which is `postgresql://...`.

    `embedder` compares people who share a name. Without it, the default model is loaded on demand.
    """
    from .server import Server
    from .synchronizer import Synchronizer

    with Server(url) as server:
        return Synchronizer(gallery, server, embedder).synchronize()


def check_server(url: str) -> str:
    """Describe the server, or raise if a synchronization would fail. It changes nothing."""
    from .diagnosis import describe_server
    from .server import Server

    with Server(url) as server:
        return describe_server(server)
