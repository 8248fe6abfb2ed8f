"""The list of checks."""

from collections.abc import Callable
from functools import partial

from ..settings import Settings
from ..sync import check_server
from .enrollments import check_enrollments
from .hardware import check_camera, check_coral, check_power
from .result import CheckResult
from .software import check_gallery, check_libraries, check_models


def list_checks(settings: Settings) -> list[tuple[str, Callable[[], str | list[CheckResult]]]]:
    """Each check with its name. `camera` occurs once for each camera."""
    return [
        ("libraries", check_libraries),
        ("models", partial(check_models, settings)),
        ("coral", partial(check_coral, settings)),
        ("gallery", partial(check_gallery, settings)),
        ("enrollments", partial(check_enrollments, settings)),
        *([("sync", partial(check_server, settings.sync))] if settings.sync else []),
        *(("camera", partial(check_camera, camera, settings)) for camera in settings.cameras),
        ("power", check_power),
    ]
