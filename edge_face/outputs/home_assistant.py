"""The topics of one camera, and the entities that Home Assistant discovers from them."""

import hashlib
import json
import re
import unicodedata
import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from .. import __version__
from ..tracking.events import EventName
from .base import EnrolledPerson

DISCOVERY_PREFIX = "homeassistant"
STATUS_TOPIC = f"{DISCOVERY_PREFIX}/status"
NO_PERSON = "None"
"""Home Assistant shows this payload as unknown."""
MACHINE_ID_PATH = Path("/etc/machine-id")
Names = Mapping[str, str]
"""Each enrolled person's name, by entity key."""
Payloads = dict[str, str]
"""Retained payloads by topic. An empty payload deletes the retained message."""


def compute_node_id(camera: str, identity: str) -> str:
    """A readable id of `[a-z0-9_]`. It includes the machine's id, since host names repeat.

    Existing entities depend on this formula, so it must not change.
    """
    machine_id = MACHINE_ID_PATH.read_text() if MACHINE_ID_PATH.exists() else uuid.getnode()
    digest = hashlib.sha256(f"{machine_id}{identity}".encode(errors="replace")).hexdigest()
    ascii_name = unicodedata.normalize("NFKD", camera).encode("ascii", "ignore").decode().lower()
    slug = "_".join(re.findall(r"[a-z0-9]+", ascii_name))[:24]
    return f"{slug}_{digest[:8]}".lstrip("_")


def get_entity_key(person: EnrolledPerson) -> str:
    """An id from an imported file may hold characters that a topic cannot."""
    return re.sub(r"[^a-zA-Z0-9_-]", "_", person.entity_key)


def get_names(people: Iterable[EnrolledPerson]) -> Names:
    return {get_entity_key(person): person.name for person in people}


@dataclass(frozen=True)
class Device:
    camera: str
    node: str

    def get_topic(self, suffix: str) -> str:
        return f"edge-face/{self.node}/{suffix}"

    def get_config_topic(self, component: str, entity: str) -> str:
        return f"{DISCOVERY_PREFIX}/{component}/{self.node}/{entity}/config"

    def get_retained_filters(self) -> list[str]:
        """Topic filters for every config, and every retained message that can hold a name."""
        state_topics = map(self.get_topic, ("person/+", "last_person"))
        return [self.get_config_topic("+", "+"), *state_topics]

    def _build_config(self, component: str, entity: str, name: str, **fields: Any) -> Payloads:
        device = {
            "identifiers": [f"edge_face_{self.node}"],
            "name": self.camera,
            "model": "edge-face",
            "sw_version": __version__,
        }
        config = {"name": name, "unique_id": f"edge_face_{self.node}_{entity}", "device": device}
        return {self.get_config_topic(component, entity): json.dumps(config | fields)}

    def build_event_configs(self, with_image: bool) -> Payloads:
        """These entities have no availability topic.

        Their state is a timestamp, so each return from `unavailable` would look like a new event.
        """
        configs = self._build_config(
            "event",
            "visit",
            "Visit",
            state_topic=self.get_topic("visit"),
            event_types=get_args(EventName),
        )
        if with_image:
            configs |= self._build_config(
                "image",
                "image",
                "Visit image",
                image_topic=self.get_topic("image"),
                content_type="image/jpeg",
            )
        return configs

    def build_sensor_configs(self, names: Names) -> Payloads:
        availability_topic = self.get_topic("availability")
        configs = self._build_config(
            "sensor",
            "last_person",
            "Last person",
            state_topic=self.get_topic("last_person"),
            availability_topic=availability_topic,
            icon="mdi:face-recognition",
        )
        for key, name in names.items():
            configs |= self._build_config(
                "binary_sensor",
                key,
                name,
                state_topic=self.get_topic(f"person/{key}"),
                availability_topic=availability_topic,
                device_class="occupancy",
            )
        return configs

    def build_deletions(self, retained: Payloads, names: Names) -> Payloads:
        """Empty payloads for the topics in `retained` that belong to nobody in `names`."""
        pattern = re.compile(
            f"{self.get_config_topic('binary_sensor', '(.+)')}|{self.get_topic('person/(.+)')}"
        )
        return {
            topic: ""
            for topic in retained
            if (match := pattern.fullmatch(topic)) and (match[1] or match[2]) not in names
        }

    def find_last_person(self, retained: Payloads, names: Names) -> str | None:
        """The entity key of the retained last person, who may since have been renamed."""
        last_name = retained.get(self.get_topic("last_person"))
        for key in names:
            with suppress(KeyError, TypeError, ValueError):
                config = json.loads(retained[self.get_config_topic("binary_sensor", key)])
                if config["name"] == last_name:
                    return key
        return None
