"""Deletes a forgotten person's retained messages, whether or not the service is running.

Each run records its broker and device, without the password, so that `forget` can find them.
"""

from __future__ import annotations

import hashlib
import json
import logging
import os
import re
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import EdgeFaceError
from ..files import write_atomically
from ..paths import get_data_directory, get_default_settings_path
from .base import EnrolledPerson

# Imported on use, so that `forget` does not load paho for a gallery that never used MQTT.
if TYPE_CHECKING:
    from .broker import Broker
    from .home_assistant import Device

log = logging.getLogger(__name__)


def _get_record_directory(gallery_path: Path) -> Path:
    digest = hashlib.sha256(os.fsencode(gallery_path.resolve())).hexdigest()
    return get_data_directory() / "mqtt" / digest[:16]


def record_device(gallery_path: Path, broker: Broker, device: Device) -> None:
    path = _get_record_directory(gallery_path) / f"{device.node}.json"
    ca_file = broker.ca_file and str(broker.ca_file)
    record = json.dumps({"address": broker.public_address, "ca_file": ca_file})
    try:
        if not path.exists() or path.read_text() != record:
            with write_atomically(path, 0o600) as temporary_path:
                temporary_path.write_text(record)
    except OSError as error:
        log.warning(
            "Cannot write %s (%s), so `forget` reaches the broker only while this service runs.",
            path,
            error.strerror,
        )


def _read_service_password() -> str | None:
    """The password in the systemd unit's environment file."""
    from .broker import PASSWORD_VARIABLE

    try:
        text = get_default_settings_path().with_name("secrets.env").read_text()
    except (OSError, UnicodeDecodeError):
        return None
    match = re.search(rf"""^{PASSWORD_VARIABLE}=(["']?)(.*?)\1\s*$""", text, re.MULTILINE)
    return match[2] if match else None


def _create_broker(record: dict[str, str], configured_address: str | None) -> Broker:
    from .broker import Broker

    address = record["address"]
    if configured_address and Broker(configured_address).public_address == address:
        address = configured_address
    ca_file = Path(record["ca_file"]) if record["ca_file"] else None
    return Broker(address, ca_file, _read_service_password())


def _clean_device(broker: Broker, node: str, people: Sequence[EnrolledPerson]) -> None:
    from .broker import BrokerConnection
    from .home_assistant import NO_PERSON, Device, get_names

    device = Device("", node)
    names, last_person_topic = get_names(people), device.get_topic("last_person")
    with closing(BrokerConnection(broker)) as connection:
        retained = connection.read_retained(device.get_retained_filters())
        changes = device.build_deletions(retained, names)
        if (
            retained.get(last_person_topic, NO_PERSON) != NO_PERSON
            and device.find_last_person(retained, names) is None
        ):
            changes[last_person_topic] = NO_PERSON
        connection.publish_retained(changes)


def remove_retained(
    gallery_path: Path, people: Sequence[EnrolledPerson], configured_address: str | None = None
) -> list[str]:
    """Delete the names of everyone but `people` from each device that has used this gallery.

    `configured_address` is the `mqtt` setting, which may hold the password.
    Returns an error message for each broker that could not be cleaned.
    """
    failures: dict[str, str] = {}
    for path in sorted(_get_record_directory(gallery_path).glob("[!.]*.json")):
        address = str(path)
        try:
            record = json.loads(path.read_text())
            if (address := record["address"]) not in failures:
                _clean_device(_create_broker(record, configured_address), path.stem, people)
        except EdgeFaceError as error:
            failures[address] = str(error)
        except (OSError, ValueError, KeyError):
            failures[address] = f"Cannot read the broker's address from {path}."
    return list(failures.values())
