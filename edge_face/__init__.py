"""Face recognition for a Raspberry Pi. Start with `Recognizer`."""

from importlib import import_module
from typing import TYPE_CHECKING

from .errors import EdgeFaceError

__version__ = "0.4.0"
__all__ = [
    "CameraSettings",
    "EdgeFaceError",
    "Event",
    "EventName",
    "EventStream",
    "Face",
    "Gallery",
    "NamedFace",
    "Recognizer",
    "Service",
    "Settings",
    "VisitFilter",
    "VisitLog",
    "WebServer",
    "assess_enrollment",
    "audit_gallery",
    "erase_visits",
    "export_gallery",
    "export_person",
    "get_advice",
    "import_gallery",
    "load_settings",
    "read_person_data",
    "sync_gallery",
]
# Imported on first use, so that `edge-face --help` loads neither numpy nor OpenCV.
_MODULE_BY_NAME = {
    "CameraSettings": "settings",
    "Event": "tracking.events",
    "EventName": "tracking.events",
    "EventStream": "service.event_stream",
    "Face": "vision.faces",
    "Gallery": "gallery.store",
    "NamedFace": "service.results",
    "Recognizer": "recognizer",
    "Service": "service.service",
    "Settings": "settings",
    "VisitFilter": "gallery.visit_records",
    "VisitLog": "gallery.visits",
    "WebServer": "web.server",
    "assess_enrollment": "enrollment.state",
    "audit_gallery": "enrollment.audit",
    "erase_visits": "enrollment.visitors",
    "export_gallery": "gallery.backup",
    "export_person": "gallery.personal_data",
    "get_advice": "gallery.advice",
    "import_gallery": "gallery.backup",
    "load_settings": "settings_file",
    "read_person_data": "gallery.personal_data",
    "sync_gallery": "sync",
}

if TYPE_CHECKING:
    from .enrollment.audit import audit_gallery
    from .enrollment.state import assess_enrollment
    from .enrollment.visitors import erase_visits
    from .gallery.advice import get_advice
    from .gallery.backup import export_gallery, import_gallery
    from .gallery.personal_data import export_person, read_person_data
    from .gallery.store import Gallery
    from .gallery.visit_records import VisitFilter
    from .gallery.visits import VisitLog
    from .recognizer import Recognizer
    from .service.event_stream import EventStream
    from .service.results import NamedFace
    from .service.service import Service
    from .settings import CameraSettings, Settings
    from .settings_file import load_settings
    from .sync import sync_gallery
    from .tracking.events import Event, EventName
    from .vision.faces import Face
    from .web.server import WebServer
else:
    # A type checker that saw `__getattr__` would accept any misspelt import.
    def __getattr__(name: str) -> object:
        if name not in _MODULE_BY_NAME:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f".{_MODULE_BY_NAME[name]}", __name__), name)
