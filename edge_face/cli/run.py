"""The `run` command, and the foreground loop that `serve` and `demo` share with it."""

import os
import signal
import threading
import time
from contextlib import ExitStack, closing

from ..settings import Settings
from .common import format_count, handle_signals, print_stderr
from .options import RUN, settings_command
from .setup import open_recognizer, warn_if_empty

HEARTBEAT_POLL_SECONDS = 0.25


@settings_command(*RUN)
def run_command(settings: Settings) -> None:
    run_service(settings)


def run_service(settings: Settings) -> None:
    """Run until every video has ended, or until SIGTERM, SIGINT or SIGHUP."""
    from ..service.service import Service
    from .event_printer import EventPrinter

    with ExitStack() as stack:
        recognizer = stack.enter_context(open_recognizer(settings))
        warn_if_empty(recognizer)
        printer = EventPrinter(settings)
        service = Service(settings, outputs=[printer], engine=recognizer)
        printer.on_reader_exit = service.stop
        stop_signals = signal.SIGTERM, signal.SIGINT, signal.SIGHUP
        # A handler can interrupt `service.wait` while it holds the lock that `stop` takes.
        stack.enter_context(
            handle_signals(lambda *_: threading.Thread(target=service.stop).start(), *stop_signals)
        )
        web_server = None
        if settings.web is not None:
            from ..web.server import WebServer

            # Bound first, so that a port in use stops a second instance before it opens a camera.
            web_server = stack.enter_context(closing(WebServer(service, settings.web)))
        start_time = time.monotonic()
        with service, ExitStack() as clients:
            if web_server:
                clients.enter_context(web_server)
                print_stderr(f"The page is at {' or '.join(web_server.urls)}")
                if qr_code := web_server.get_qr_code():
                    print_stderr(qr_code)
            watchdog = None
            if address := os.environ.get("NOTIFY_SOCKET"):
                from ..outputs.systemd import Watchdog

                watchdog = Watchdog(address)
                clients.callback(watchdog.close, 0)
            labels = ", ".join(camera.source.label for camera in service.cameras)
            models = recognizer.models
            print_stderr(
                f"{f'Watching {labels}' if labels else 'Serving'} with {models.embedder.info.name} "
                f"on {models.device}."
            )
            while True:
                if watchdog and service.is_responsive():
                    watchdog.send_heartbeat()
                if service.wait(HEARTBEAT_POLL_SECONDS):
                    break
        if settings.cameras:
            counts, seconds = printer.counts, time.monotonic() - start_time
            print_stderr(
                f"{format_count(counts['frames'], 'frame')} in {seconds:.1f} s: "
                f"{format_count(counts['left'], 'visit')}, {counts['recognized']} recognized."
            )
