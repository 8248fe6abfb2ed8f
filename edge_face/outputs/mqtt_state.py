"""The retained messages that describe one camera: discovery, presence and availability."""

from collections.abc import Mapping
from dataclasses import dataclass

from .base import EnrolledPerson
from .broker import BrokerConnection
from .home_assistant import NO_PERSON, Device, Names, Payloads, get_entity_key, get_names

People = Mapping[int, EnrolledPerson]


@dataclass(frozen=True)
class Presence:
    person_ids: frozenset[int | None] = frozenset()
    last_person_id: int | None = None
    """None until someone is recognized in this run."""


class RetainedState:
    """Publishes only what differs from the broker's copy. Used by one thread."""

    def __init__(self, device: Device, with_image: bool) -> None:
        self._device, self._event_configs = device, device.build_event_configs(with_image)
        self._published: Payloads = {}
        self._people: People | None = None
        self._names: Names = {}
        self._last_key: str | None = None

    def restore(self, connection: BrokerConnection, people: People) -> bool:
        """Read what earlier runs left. Returns whether the event entities are yet undiscovered."""
        device = self._device
        retained = connection.read_retained(device.get_retained_filters())
        names = get_names(people.values())
        self._last_key = self._last_key or device.find_last_person(retained, names)
        # A broker that restarted may have lost topics that Home Assistant still remembers.
        deletions = device.build_deletions(self._published | retained, names)
        image_topic = device.get_config_topic("image", "image")
        if image_topic in retained and image_topic not in self._event_configs:
            deletions[image_topic] = ""
        connection.publish_retained(deletions)
        self._published, self._people = {}, None
        return not self._event_configs.keys() <= retained.keys()

    def invalidate(self) -> None:
        """Make the next `publish` resend everything."""
        self._published, self._people = dict.fromkeys(self._published, ""), None

    def publish(
        self, connection: BrokerConnection, people: People, presence: Presence, is_online: bool
    ) -> None:
        device, payloads = self._device, {}
        if people is not self._people:
            self._people = people
            self._names = get_names(people.values())
            connection.publish_retained(
                deletions := device.build_deletions(self._published, self._names)
            )
            for topic in deletions:
                del self._published[topic]
            payloads = self._event_configs | device.build_sensor_configs(self._names)
        for person in people.values():
            state = "ON" if person.id in presence.person_ids else "OFF"
            payloads[device.get_topic(f"person/{get_entity_key(person)}")] = state
        if presence.last_person_id is not None:
            last_person = people.get(presence.last_person_id)
            self._last_key = get_entity_key(last_person) if last_person else None
        payloads[device.get_topic("last_person")] = self._names.get(self._last_key or "", NO_PERSON)
        payloads[device.get_topic("availability")] = "online" if is_online else "offline"
        changes = {
            topic: payload
            for topic, payload in payloads.items()
            if self._published.get(topic) != payload
        }
        self._published |= changes
        connection.publish_retained(changes)
