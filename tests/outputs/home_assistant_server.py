"""Runs the real Home Assistant, in its own Python, with only MQTT and the blueprint.

Usage: home_assistant_server.py CONFIG_DIRECTORY BROKER_PORT HTTP_PORT
Prints each state change and notification as a JSON line, until standard input closes.
"""

import asyncio
import json
import sys
from pathlib import Path
from unittest.mock import AsyncMock

from homeassistant import auth, bootstrap, config_entries, core, loader
from homeassistant.components import http
from homeassistant.setup import async_setup_component

BLUEPRINT_INPUT = {
    "visit_entity": "event.front_door_visit",
    "image_entity": "image.front_door_visit_image",
    "notify_action": "notify.mobile_app_phone",
}


def reject_other_hosts(event, arguments):
    if event == "socket.bind" and arguments[1] == ("", 0):  # Paho's source address, not a listener.
        return
    if event in ("socket.bind", "socket.connect") and arguments[1][0] != "127.0.0.1":
        raise PermissionError(f"{event} to {arguments[1]} is not on loopback")


def print_line(**fields):
    print(json.dumps(fields, default=str), flush=True)


@core.callback
def print_state(event):
    state = event.data["new_state"]
    print_line(entity=event.data["entity_id"], state=state and state.state)


def write_mqtt_entry(directory, broker_port):
    entry = {
        "entry_id": "mqtt",
        "version": 1,
        "domain": "mqtt",
        "title": "Mosquitto",
        "data": {"broker": "127.0.0.1", "port": broker_port, "protocol": "5"},
        "source": "user",
    }
    path = directory / ".storage" / "core.config_entries"
    if not path.exists():
        path.parent.mkdir()
        content = {"version": 1, "key": path.name, "data": {"entries": [entry]}}
        path.write_text(json.dumps(content))


async def run_server(directory, broker_port, http_port):
    write_mqtt_entry(directory, broker_port)
    # The network integration would look for the machine's other interfaces.
    http.async_get_source_ip = AsyncMock(return_value="127.0.0.1")
    config = {
        "http": {"server_host": "127.0.0.1", "server_port": http_port},
        "automation": [
            {"use_blueprint": {"path": "notify_phone.yaml", "input": BLUEPRINT_INPUT}},
            {
                "use_blueprint": {
                    "path": "notify_phone.yaml",
                    "input": {
                        "visit_entity": BLUEPRINT_INPUT["visit_entity"],
                        "notify_action": BLUEPRINT_INPUT["notify_action"],
                        "event_types": ["spoof"],
                    },
                }
            },
        ],
    }
    hass = core.HomeAssistant(str(directory))
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, config)
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    hass.bus.async_listen("state_changed", print_state)
    hass.services.async_register(
        "notify", "mobile_app_phone", core.callback(lambda call: print_line(notification=call.data))
    )
    for domain in "homeassistant", "http", "automation", "mqtt":
        assert await async_setup_component(hass, domain, config), domain
    await hass.async_start()
    await asyncio.to_thread(sys.stdin.read)
    await hass.async_stop()


if __name__ == "__main__":
    sys.addaudithook(reject_other_hosts)
    asyncio.run(run_server(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])))
