"""What a route needs from the application that handles the current request."""

from typing import cast

from flask import current_app

from ..enrollment.corrections import Corrections
from ..gallery.store import Gallery
from ..gallery.visits import VisitLog
from ..service.engine import Engine
from ..service.service import Service


def get_service() -> Service:
    return cast(Service, current_app.extensions["service"])


def get_engine() -> Engine:
    return get_service().engine


def get_gallery() -> Gallery:
    return get_engine().gallery


def get_visit_log() -> VisitLog:
    return VisitLog(get_gallery())


def get_corrections() -> Corrections:
    return Corrections(get_engine().index_cache, get_engine().models.describe_crop)
