"""The `embed` command."""

from ..settings import Settings
from .options import GALLERY, MODEL, settings_command
from .photos import PhotoBatch, paths_argument
from .setup import open_recognizer


@settings_command(*GALLERY, *MODEL)
@paths_argument
def embed_command(settings: Settings, paths: tuple[str, ...]) -> int:
    batch = PhotoBatch(open_recognizer(settings).embed_files(paths), settings.json)
    for result in batch:
        faces = [face.to_json(embedding=True) for face in result.faces]
        batch.print_faces(result.path, faces, lambda face: " ".join(map(str, face["embedding"])))
    return batch.exit_status
