"""The default locations of models, data and settings."""

import os
from pathlib import Path
from typing import TypeAlias

import platformdirs

FilePath: TypeAlias = str | os.PathLike[str]

_PACKAGE = Path(__file__).parent
# A wheel carries the models inside the package; a checkout keeps them beside it.
MODELS = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _PACKAGE.parent / "models"


def get_data_directory() -> Path:
    return platformdirs.user_data_path("edge-face")


def get_default_settings_path() -> Path:
    return platformdirs.user_config_path("edge-face") / "config.toml"


def resolve_gallery_path(path: FilePath | None = None) -> Path:
    path = path or os.environ.get("EDGE_FACE_GALLERY") or get_data_directory() / "gallery.db"
    return Path(path).expanduser()
