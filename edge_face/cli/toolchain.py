"""The toolchain's commands. Each imports the toolchain only when it runs."""

from importlib import import_module

import click

from ..errors import MissingDependencyError


def _make_command(name: str, package: str) -> click.Command:
    """Return a command that forwards all its arguments to `toolchain.<package>.command`."""

    @click.command(name, add_help_option=False, context_settings={"ignore_unknown_options": True})
    @click.argument("argv", nargs=-1, type=click.UNPROCESSED)
    @click.pass_context
    def forward_arguments(context: click.Context, argv: tuple[str, ...]) -> None:
        context.meta["argv"] = list(argv)
        try:
            module = import_module(f"..toolchain.{package}.command", __package__)
            with module.command.make_context(name, list(argv), context.parent) as subcontext:
                module.command.invoke(subcontext)
        except ModuleNotFoundError as error:
            raise MissingDependencyError(
                f"`edge-face {name}` needs {error.name}, from the tools extra. Install edge-face "
                'again with that extra, for example: pip install ".[tools]"'
            ) from error

    return forward_arguments


quantize_command = _make_command("quantize", "convert")
train_command = _make_command("train", "training")
evaluate_command = _make_command("evaluate", "scoring")
label_command = _make_command("label", "data")
benchmark_command = _make_command("benchmark", "benchmark")
