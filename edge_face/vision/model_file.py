"""A TFLite file written by our toolchain: its bytes, its metadata and its checksum."""

import hashlib
import json
import os
import struct
from dataclasses import dataclass
from pathlib import Path

from flatbuffers.table import Table

from ..errors import ModelError
from ..paths import MODELS
from .metadata import FORMAT, METADATA_KEY, ModelInfo, with_tuples

DEFAULT_EMBEDDER = "nns2"
BLANK_DIGEST = "0" * 64
# Offsets in the vtables of TFLite's schema.
_MODEL_BUFFERS, _MODEL_METADATA, _FIRST_FIELD, _SECOND_FIELD = 12, 16, 4, 6


@dataclass(frozen=True)
class ModelFile:
    path: Path
    content: bytes
    info: ModelInfo
    digest: str
    """The file's SHA-256, with the copy of it inside set to zeros. It is the model's identity."""


def _get_child_table(table: Table, field: int, index: int) -> Table:
    return Table(table.Bytes, table.Indirect(table.Vector(table.Offset(field)) + 4 * index))


def _read_metadata(content: bytes) -> bytes | None:
    model = Table(content, struct.unpack_from("<I", content)[0])
    entries = model.Offset(_MODEL_METADATA)
    for index in range(model.VectorLen(entries) if entries else 0):
        entry = _get_child_table(model, _MODEL_METADATA, index)
        if entry.String(entry.Pos + entry.Offset(_FIRST_FIELD)) == METADATA_KEY.encode():
            (number,) = struct.unpack_from("<I", content, entry.Pos + entry.Offset(_SECOND_FIELD))
            buffer = _get_child_table(model, _MODEL_BUFFERS, number)
            return bytes(buffer.String(buffer.Pos + buffer.Offset(_FIRST_FIELD)))
    return None


def parse_model(content: bytes, path: Path) -> ModelFile:
    damage_message = (
        f"{path} is damaged or is not a TFLite model. Reinstall it, or convert it again."
    )
    if content[4:8] != b"TFL3":
        raise ModelError(damage_message)
    try:
        metadata = _read_metadata(content)
        if metadata is None:
            raise ModelError(
                f"{path} has no edge-face metadata. Convert the original network with "
                "`edge-face quantize`. For a Coral, name the model that it was compiled from."
            )
        fields = json.loads(metadata)
        digest = fields.pop("digest")
        if (
            hashlib.sha256(content.replace(digest.encode(), BLANK_DIGEST.encode())).hexdigest()
            != digest
        ):
            raise ModelError(damage_message)
    except (struct.error, ValueError, KeyError, TypeError) as error:
        raise ModelError(damage_message) from error
    if fields["format"] > FORMAT:
        raise ModelError(f"{path} was written by a newer edge-face. Upgrade to use it.")
    info = ModelInfo(**with_tuples(fields))
    return ModelFile(path, content, info, digest)


def bundled_models(kind: str) -> list[ModelFile]:
    # A file from the Edge TPU compiler has no metadata; it is loaded through its source model.
    paths = (path for path in sorted(MODELS.glob("*.tflite")) if not path.stem.endswith("_edgetpu"))
    files = map(read_model, paths)
    return [file for file in files if file.info.kind == kind]


def read_model(name_or_file: str | os.PathLike[str], kind: str | None = None) -> ModelFile:
    """A bundled model by name, or any other by path."""
    path = Path(name_or_file).expanduser()
    if (bundled := MODELS / f"{str(name_or_file).lower()}.tflite").is_file() and not path.suffix:
        path = bundled
    try:
        file = parse_model(path.read_bytes(), path)
    except OSError as error:
        names = ", ".join(file.info.name for file in bundled_models("embedder"))
        raise ModelError(
            f"Cannot read the model {path}: {error.strerror}. Give `model` a .tflite file or one "
            f"of: {names}."
        ) from error
    if kind and file.info.kind != kind:
        raise ModelError(f"{path} is a face {file.info.kind}, not a face {kind}.")
    return file
