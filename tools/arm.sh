#!/usr/bin/env bash
# Follow docs/setup.md in an emulated Debian Bookworm for arm64 and armhf, and test the result.
# Run it as root on x86-64 Debian, after tools/check.sh:  tools/arm.sh [arm64] [armhf]
set -euo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-.venv/bin/python}
export DEBIAN_FRONTEND=noninteractive
(($#)) || set -- arm64 armhf

apt-get install -qq --no-install-recommends debootstrap qemu-user-static binfmt-support >/dev/null
update-binfmts --enable qemu-aarch64
update-binfmts --enable qemu-arm

echo "Trixie: resolving every dependency to a wheel for Python 3.13 on aarch64"
"$python" -m pip install --quiet --dry-run --ignore-installed --target runs/arm/unused \
    --only-binary :all: --python-version 3.13 \
    --platform=manylinux{2014,_2_26,_2_27,_2_28}_aarch64 .

for arch; do
    root=$PWD/runs/arm/$arch
    if [ ! -e "$root/ready" ]; then
        rm -rf --one-file-system "$root"
        debootstrap --arch "$arch" --variant minbase bookworm "$root" >/dev/null
        # As on Raspberry Pi OS Lite, there is no compiler. Nor is there sudo, or anyone to ask.
        printf '#!/bin/sh\nexec "$@"\n' | install /dev/stdin "$root/usr/local/bin/sudo"
        echo 'APT::Get::Assume-Yes "1"; APT::Install-Recommends "0"; quiet "2";' \
            >"$root/etc/apt/apt.conf.d/unattended"
        echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/unattended"
        cp /etc/hosts "$root/etc/"
        chroot "$root" apt-get update
        touch "$root/ready"
    fi
    cp /etc/ssl/certs/ca-certificates.crt "$root/host.crt"
    rm -rf "$root/checkout" "$root/root/edge-face-venv"
    mkdir "$root/checkout"
    git ls-files -z | xargs -0 cp --parents -t "$root/checkout"

    # The page's first block of commands is for 64-bit, and its second for 32-bit. picamera2 is
    # only in Raspberry Pi's archive, so the numpy and Pillow that it would bring stand in for it.
    block=$([ "$arch" = arm64 ] && echo 1 || echo 2)
    awk -v block="$block" '/^```$/ { on = 0 } on; /^```sh/ { on = ++seen == block }' docs/setup.md |
        sed 's/python3-picamera2/python3-numpy python3-pil/; /^edge-face doctor/d' >"$root/setup.sh"
    chroot "$root" env -i HOME=/root PATH=/usr/local/bin:/usr/sbin:/usr/bin \
        DEBIAN_FRONTEND=noninteractive PIP_CERT=/host.crt PIP_QUIET=1 \
        bash -ec 'cd /checkout; . /setup.sh' >/dev/null
    ARM_ROOT=$root "$python" -m pytest -m arm -s --tb=short tests/test_arm.py
done
