"""Builds the notifying outputs from the settings. Each one's module is imported on use."""

from functools import partial
from pathlib import Path

from ..gallery.template import Template
from ..gallery.thresholds import Impostors
from ..settings import Settings
from ..tracking.events import BestCrop
from ..vision.lighting import compute_lighting
from .base import Output
from .cooldown import DEFAULT_COOLDOWN_SECONDS, Cooldown

STRANGER_FALSE_MATCH_RATE = 1e-4
"""How often a stranger may match any recent visitor. A missed alert costs more than a repeat."""


def is_same_face(
    impostors: Impostors, first: BestCrop, second: BestCrop, visitor_count: int
) -> bool:
    first_template, second_template = (
        Template(face.vector, compute_lighting(face.crop), face.quality) for face in (first, second)
    )
    threshold = impostors.compute_threshold(
        STRANGER_FALSE_MATCH_RATE, visitor_count, first_template, second_template
    )
    return float(first.vector @ second.vector) >= threshold


def create_cooldown(settings: Settings, impostors: Impostors) -> Cooldown:
    seconds = DEFAULT_COOLDOWN_SECONDS if settings.cooldown is None else settings.cooldown
    return Cooldown(seconds, partial(is_same_face, impostors))


def create_event_hook(settings: Settings, impostors: Impostors) -> Output:
    """Only an explicit cooldown applies, since a program that tracks presence needs every event."""
    from .event_hook import EventHook

    assert settings.on_event
    cooldown_factory = partial(create_cooldown, settings, impostors) if settings.cooldown else None
    return EventHook(settings.on_event, cooldown_factory)


def create_mqtt_output(
    settings: Settings, impostors: Impostors, gallery_path: Path, camera: str, identity: str
) -> Output:
    """`camera` names the Home Assistant device, and `identity` distinguishes it from others."""
    from .broker import Broker
    from .home_assistant import Device, compute_node_id
    from .mqtt import MqttOutput
    from .mqtt_cleanup import record_device

    assert settings.mqtt
    broker = Broker(settings.mqtt, settings.mqtt_ca)
    device = Device(camera, compute_node_id(camera, identity))
    record_device(gallery_path, broker, device)
    return MqttOutput(broker, device, settings.mqtt_images, create_cooldown(settings, impostors))
