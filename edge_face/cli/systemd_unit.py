"""The `service` command."""

import click

from ..paths import get_default_settings_path, resolve_gallery_path
from ..settings import Settings
from .options import RUN, settings_command


@settings_command(*RUN)
def service_command(settings: Settings) -> None:
    from ..outputs.systemd import build_unit
    from ..vision.model_file import DEFAULT_EMBEDDER, read_model

    read_model(settings.model or DEFAULT_EMBEDDER, "embedder")
    if settings.sync:
        from ..sync.address import parse_address

        parse_address(settings.sync)
    context = click.get_current_context()
    settings_path = (context.params["config"] or get_default_settings_path()).absolute()
    argv = [*context.obj, "--gallery", str(resolve_gallery_path(settings.gallery).absolute())]
    if settings.print_names is None:
        argv.append("--no-print-names")
    if settings_path.is_file():
        argv += ["--config", str(settings_path)]
    print(build_unit(argv, settings_path.with_name("secrets.env")), end="")
