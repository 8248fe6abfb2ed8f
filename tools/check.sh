#!/usr/bin/env bash
# Install everything into .venv, then run ruff, import-linter, mypy and the tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

missing=()
for pair in mosquitto_passwd:mosquitto chromium:chromium systemd-analyze:systemd openssl:openssl; do
    command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
done
compgen -G "/usr/lib/postgresql/*/bin/initdb" >/dev/null || missing+=(postgresql)
python3 -c "import ensurepip" 2>/dev/null || missing+=(python3-venv)
if ((${#missing[@]})); then
    sudo_command=$([ "$(id -u)" = 0 ] || echo sudo)
    $sudo_command apt-get update -qq
    $sudo_command env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
        "${missing[@]}" >/dev/null
fi

python3 -m venv .venv
.venv/bin/pip install --quiet --no-compile --editable ".[dev]"
# CompreFace's client needs urllib3 1, so it gets a directory that only its tests import from.
[ -d .venv/compreface-sdk ] || .venv/bin/pip install --quiet --no-compile --no-warn-conflicts \
    --target .venv/compreface-sdk compreface-sdk==0.6.0 "urllib3<2"

.venv/bin/ruff check
.venv/bin/ruff format --check
.venv/bin/lint-imports --no-cache
.venv/bin/mypy
OMP_NUM_THREADS=1 .venv/bin/pytest --numprocesses 2 "$@"
