"""The `compile` command."""

from ..paths import MODELS
from ..settings import Settings
from .common import print_stderr
from .options import MODEL, settings_command


@settings_command(*MODEL)
def compile_command(settings: Settings) -> None:
    from ..vision.edgetpu import get_compiled_paths
    from ..vision.edgetpu_compiler import compile_model
    from ..vision.model_file import DEFAULT_EMBEDDER, read_model

    file = read_model(settings.model or DEFAULT_EMBEDDER, "embedder")
    output_path = get_compiled_paths(file)[file.path.parent == MODELS]
    compile_model(file, output_path)
    print_stderr(
        f"Wrote {output_path}. For another device, copy it to "
        "~/.local/share/edge-face/edgetpu/ there."
    )
