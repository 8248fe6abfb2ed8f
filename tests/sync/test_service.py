"""`run --sync` and `serve --sync`."""

import logging
import socket
from pathlib import Path

from edge_face import Service, Settings, sync_gallery
from edge_face.sync import worker

from ..gallery.support import list_names, make_samples
from ..support import grace, make_scene, wait_until
from .support import count_rows, run_sql, sync_all


def test_an_enrollment_is_recognized_on_another_device(url, cli, media, camera, start_run):
    process = start_run(
        "--camera", camera.url, "--name", "Back", "--gallery", "back.db", "--sync", url
    )
    Path("config.toml").write_text(f"sync = '{url}'")
    cli("enroll", "Grace", media / "grace.jpg")
    assert cli("sync", "--config", "config.toml").status == 0
    camera.image = make_scene((grace(), 320))
    wait_until(lambda: ("recognized", "Grace") in process.get_events(), 60)
    argv = "events", "--sync", "--config", "config.toml", "--json", "--name", "Grace"
    assert wait_until(lambda: cli(*argv).lines)[0]["camera"] == "Back"
    assert cli("events", "--config", "config.toml", "--json").lines == []
    assert process.stop() == 0


def test_the_last_visit_of_a_video_is_sent(url, cli, media, monkeypatch):
    monkeypatch.setattr(worker, "MAX_CLOSE_SECONDS", 60)
    monkeypatch.setattr(worker, "POLL_SECONDS", 3600)
    result = cli("run", "--camera", media / "grace.avi", "--sync", url, "--json")
    assert count_rows(url, "event_log") == len(result.lines) == 2


def test_a_video_does_not_use_the_server_of_the_settings_file(url, cli, media):
    Path("config.toml").write_text(f"camera = 0\nsync = '{url}'")
    result = cli("run", "--camera", media / "grace.avi", "--config", "config.toml")
    assert "does not use the settings file's sync" in result.err
    assert run_sql(url, "select from pg_namespace where nspname = 'edge_face'") == []


def test_recognition_does_not_wait_for_a_server_that_never_answers(cli, media, monkeypatch):
    monkeypatch.setattr(worker, "MAX_CLOSE_SECONDS", 0)
    cli("enroll", "Grace", media / "grace.jpg")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"postgresql://127.0.0.1:{listener.getsockname()[1]}/db?connect_timeout=3600"
        result = cli("run", "--camera", media / "grace.avi", "--sync", url, "--json")
    assert (result.status, result.lines[0]["name"]) == (0, "Grace")


def test_an_invalid_url_stops_the_service(cli, media):
    result = cli("run", "--camera", media / "grace.avi", "--sync", "faces.local")
    assert result.fails_with("URL is invalid")


def test_a_service_catches_up_after_an_outage_and_logs_no_names(
    postgres, url, gallery, other, distinct_faces, caplog, monkeypatch
):
    monkeypatch.setattr(worker, "RETRY_SECONDS", 0.1)
    caplog.set_level(logging.INFO, "edge_face")
    other.add_samples("Secret", make_samples())
    sync_gallery(other, url)
    gallery.add_samples("Secret", make_samples(2))
    with Service(Settings(sync=url)):
        wait_until(lambda: "share one name" in caplog.text and count_rows(url, "people") == 2)
        postgres.stop()
        try:
            gallery.add_samples("offline", make_samples(1))
            wait_until(lambda: "retried in the background" in caplog.text)
        finally:
            postgres.start()
        wait_until(lambda: "again" in caplog.text)
        run_sql(url, "drop schema edge_face cascade")
        wait_until(lambda: "refilled" in caplog.text)
    sync_all(url, other)
    assert sorted(list_names(other)) == [("Secret", 2), ("Secret", 3), ("offline", 1)]
    assert caplog.text.count("share one name") == 1 and "Secret" not in caplog.text
