"""Addresses, TLS, passwords, `doctor`, and the server that the docs set up."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest

from edge_face.errors import SettingsError
from edge_face.gallery.visit_recorder import VisitRecorder
from edge_face.sync.address import parse_address
from edge_face.toolchain.benchmark.postgres import TemporaryPostgres

from ..gallery.support import make_samples, record_visit
from ..support import ROOT, find_free_port
from .support import run_sql

DOCS = (ROOT / "docs/sync.md").read_text()
PASSWORD = "hunter2"


@pytest.mark.parametrize(
    ("url", "environment", "expected_mode"),
    [
        ("postgresql://localhost/db", {}, None),
        ("postgres://u@127.0.0.2:5433/db", {}, None),
        ("postgresql://[::1]/db", {}, None),
        ("postgresql:///db", {}, None),
        ("postgresql:///db?host=/run/postgresql", {}, None),
        ("postgresql://db.example/db", {}, "verify-full"),
        ("postgresql://127.0.0.1.example/db", {}, "verify-full"),
        ("postgresql://localhost,db.example/db", {}, "verify-full"),
        ("postgresql://localhost/db?host=db.example", {}, "verify-full"),
        ("postgresql://localhost/db?hostaddr=192.0.2.1", {}, "verify-full"),
        ("postgresql://localhost/db", {"PGHOSTADDR": "192.0.2.1"}, "verify-full"),
        ("postgresql:///db", {"PGHOST": "db.example"}, "verify-full"),
        ("postgresql:///db?service=faces", {}, "verify-full"),
        ("postgresql://db.example/db", {"PGSSLMODE": "disable"}, "verify-full"),
        ("postgresql://db.example/db?sslmode=disable", {}, "disable"),
    ],
)
def test_verified_tls_is_the_default_off_loopback(monkeypatch, url, environment, expected_mode):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert parse_address(url).parameters.get("sslmode") == expected_mode


@pytest.mark.parametrize(
    "template",
    [
        "postgresql://pi:hunter2@{}/db",
        "postgresql://pi:hun@hunter2/#?%x@{}/db",
        "postgresql://pi@{}/db?password=hunter2",
        "postgresql://pi:hunter2@{}/db?hunter2",
        "postgresql://pi:hunter2@[{}/db",
        "mysql://pi:hunter2@{}/db",
        "pi:hunter2@{}/db",
        "password=hunter2 host={}",
    ],
)
def test_a_password_in_the_url_is_never_printed(cli, postgres, template):
    url = template.format(f"127.0.0.1:{postgres.port}")
    for argv in ["sync"], ["events", "--sync"], ["service", "--sync"]:
        result = cli(*argv, url)
        assert result.fails_with("Error: ") and PASSWORD not in result.out + result.err


def test_a_password_that_parses_as_a_port_and_a_database_is_refused():
    with pytest.raises(SettingsError, match="URL is invalid"):
        parse_address("postgresql://pi:1/hunter2=x@localhost/db")


def test_a_unit_takes_a_url_without_a_password(cli, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    url = "postgresql://pi@db.example:5433/faces?sslmode=verify-ca&sslrootcert=/etc/faces.crt"
    unit = cli("service", "--sync", url).out
    assert url in unit and PASSWORD not in unit


def test_an_unreachable_server_is_one_error(cli):
    result = cli("sync", f"postgresql://127.0.0.1:{find_free_port()}/db")
    assert result.fails_with("Connection refused") and len(result.err.splitlines()) == 1
    assert cli("sync").fails_with("Give the server's URL")


def test_a_missing_extra_is_named():
    code = """import sys; sys.modules["psycopg"] = None
from edge_face import *
from edge_face.cli.main import main
sys.exit(main(["sync", "postgresql://127.0.0.1:1/db"]))"""
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert process.returncode == 2 and "the sync extra" in process.stderr


def test_a_database_that_cannot_hold_every_name_is_refused(cli, postgres):
    postgres.run_program("createdb", "-E", "LATIN1", "-T", "template0", "latin")
    url = f"postgresql://postgres@127.0.0.1:{postgres.port}/latin"
    assert cli("sync", url).fails_with("encoding LATIN1")


def test_a_role_without_rights_is_told_the_statement(cli, url, monkeypatch):
    run_sql(url, f"create role powerless login password '{PASSWORD}'")
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    result = cli("sync", role_url := url.replace("postgres@", "powerless@"))
    assert result.fails_with("cannot create the tables")
    run_sql(url, result.err.rpartition(": ")[2])
    assert cli("sync", role_url).status == 0


def run_doctor(cli, monkeypatch, url):
    for name in "check_camera", "check_coral", "check_models":
        monkeypatch.setattr(f"edge_face.diagnostics.checks.{name}", lambda *_: "")
    lines = cli("doctor", "--json", "--sync", url).lines
    return next((line["ok"], line["detail"]) for line in lines if line["check"] == "sync")


def test_doctor_checks_the_server_and_changes_nothing(cli, url, gallery, monkeypatch):
    gallery.add_samples("a", make_samples())
    for _ in range(2):
        is_ok, detail = run_doctor(cli, monkeypatch, url)
        assert is_ok and detail.endswith("no TLS; the next sync creates its tables")
    assert cli("events", "--sync", url).fails_with("No device has synchronized")
    cli("sync", url)
    assert run_doctor(cli, monkeypatch, url)[1].endswith("format 1, 1 person")
    run_sql(url, "update server set version = 99")
    is_ok, detail = run_doctor(cli, monkeypatch, url)
    assert not is_ok and "newer edge-face" in detail


def test_every_column_is_documented(cli, url):
    cli("sync", url)
    query = "select table_name, column_name from information_schema.columns where table_schema = %s"
    for table, column in run_sql(url, query, "edge_face"):
        (row,) = re.findall(f"^. `{table}` .*", DOCS, re.MULTILINE)
        assert f"`{column}`" in row


def get_example(text):
    (example,) = (code for code in re.findall(r"```\w+\n(.*?)```", DOCS, re.S) if text in code)
    return example


def run_server_example(server, text):
    """Runs the commands on `server`, in place of Debian's cluster and of its service manager."""
    script = re.sub(r"sudo (apt|systemctl) .*|sudo -u postgres ", "", get_example(text))
    script = script.replace("/etc/postgresql/*/main", "data").replace("'*'", "'127.0.0.1'")
    script = re.sub(
        r"createuser --pwprompt (\w+)",
        rf"""createuser \1; psql -c "alter role \1 password '{PASSWORD}'" """,
        script,
    )
    script = f"PATH=/usr/bin:/bin; {script}".replace("psql", "psql -v ON_ERROR_STOP=1")
    server.run_program(shutil.which("bash"), "-ec", script)


@pytest.fixture(scope="module")
def documented_server():
    with TemporaryPostgres(fsync="off", shared_buffers="16MB") as server:
        setup = """cd data; mkdir conf.d; echo "include_dir 'conf.d'" >> postgresql.conf
                   sed -i '/scram/d' pg_hba.conf"""
        server.run_program(shutil.which("bash"), "-ec", setup)
        run_server_example(server, "create schema")
        run_server_example(server, "openssl")
        server.stop()
        server.start()
        yield server


def make_remote_url(server, user="edge_face", host="faces.local"):
    """`hostaddr` replaces the name's lookup, so the connection stays on loopback."""
    return f"postgresql://{user}@{host}:{server.port}/edge_face?hostaddr=127.0.0.1"


@pytest.fixture
def documented_device(documented_server):
    shutil.copy(documented_server.directory / "data/faces.crt", ".")
    script = get_example(".pgpass").replace("PASSWORD", PASSWORD).partition("edge-face doctor")[0]
    subprocess.run(["bash", "-ec", script], check=True)


def test_the_documented_setup_works_with_least_privilege(
    cli, documented_server, documented_device, gallery, model, monkeypatch
):
    url = make_remote_url(documented_server)
    assert ", TLS;" in run_doctor(cli, monkeypatch, url)[1]
    gallery.add_samples("a", make_samples())
    record_visit(VisitRecorder(gallery, model), person_id=1)
    assert "Sent 3 samples and 1 visit" in cli("sync", url).err
    assert run_doctor(cli, monkeypatch, url)[0]
    for target in "role r", "database d", "schema s", "table public.t ()", "temp table t ()":
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            run_sql(url, f"create {target}")

    run_server_example(documented_server, "edge_face_reader")
    with (documented_server.directory / "data/pg_hba.conf").open("a") as file:
        file.write("hostssl edge_face edge_face_reader samenet scram-sha-256\n")
    documented_server.stop()
    documented_server.start()
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    url = make_remote_url(documented_server, "edge_face_reader")
    assert run_sql(url, get_example("date_trunc"))[0][1:] == ("door", 1, 1)
    uid = gallery.get_person("a").uid
    assert len(cli("events", "--json", "--name", uid, "--sync", url).lines) == 2
    assert "cannot write" in run_doctor(cli, monkeypatch, url)[1]
    for statement in "select crop from samples", "select from vectors", "delete from people":
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            run_sql(url, statement)


def test_tls_is_verified(cli, documented_server, documented_device, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    monkeypatch.setenv("PGSSLMODE", "require")
    assert cli("sync", make_remote_url(documented_server, host="other.local")).fails_with("match")
    os.remove(".postgresql/root.crt")
    assert cli("sync", url := make_remote_url(documented_server)).fails_with("root.crt")
    assert run_doctor(cli, monkeypatch, f"{url}&sslrootcert=faces.crt")[0]


def test_a_server_without_tls_is_refused_unless_the_url_allows_it(cli, url):
    remote_url = f"{url.replace('127.0.0.1', 'faces.local')}?hostaddr=127.0.0.1"
    assert cli("sync", remote_url).fails_with("verified TLS is required")
    assert cli("sync", f"{remote_url}&sslmode=disable").status == 0


def test_a_wrong_password_is_explained(cli, documented_server, documented_device):
    Path(".pgpass").write_text("*:*:*:*:wrong-secret")
    result = cli("sync", make_remote_url(documented_server))
    assert result.fails_with("~/.pgpass") and "wrong-secret" not in result.err
