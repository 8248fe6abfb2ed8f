"""Checks of the Coral, the cameras and the power supply."""

import shutil
import subprocess
from contextlib import closing
from itertools import islice
from pathlib import Path

from ..errors import CameraError, ModelError, SettingsError
from ..settings import CameraSettings, Settings

REMEDY_BY_THROTTLING_MASK = {
    0x10001: "under-voltage: use the official power supply and a short cable",
    0xE000E: "throttling: add a heat sink or a fan, or lower --max-fps",
}
USB_DEVICES, PCIE_CORAL = Path("/sys/bus/usb/devices"), Path("/dev/apex_0")
USB_CORAL_IDS = {("1a6e", "089a"), ("18d1", "9302")}
"""The vendor and product ids, before and after the firmware is loaded."""
MAX_BLACK_LEVEL = 7
MAX_POLL_COUNT = 25
"""About five seconds. An MQTT camera can be online without ever sending a frame."""


def _is_coral_connected() -> bool:
    usb_ids = {
        (path.read_text().strip(), path.with_name("idProduct").read_text().strip())
        for path in USB_DEVICES.glob("*/idVendor")
    }
    return PCIE_CORAL.exists() or bool(usb_ids & USB_CORAL_IDS)


def check_coral(settings: Settings) -> str:
    from ..vision.edgetpu import IN_USE_MESSAGE, load_on_device
    from ..vision.model_file import DEFAULT_EMBEDDER, read_model

    if settings.device == "cpu":
        return "not checked: --device is cpu"
    # `run` falls back to the CPU, but the owner of a connected Coral needs to know why.
    device = "edgetpu" if _is_coral_connected() else settings.device
    file = read_model(settings.model or DEFAULT_EMBEDDER, "embedder")
    try:
        embedder, _ = load_on_device(file, device, 1)
    except ModelError as error:
        if IN_USE_MESSAGE in str(error):
            return f"not checked: {IN_USE_MESSAGE}"
        raise
    return f"{file.info.name} runs on it" if embedder.is_delegated else "none is connected"


def check_camera(camera: CameraSettings, settings: Settings) -> str:
    from ..capture.frame_ipc import is_served
    from ..capture.redaction import redact_credentials
    from ..capture.sources import get_camera_key
    from ..service.cameras import open_camera

    if is_served(get_camera_key(camera.camera)):
        label = redact_credentials(str(camera.camera))
        return f"{label} is in use by `edge-face run`, through which `enroll` works too"
    with closing(open_camera(camera, settings)) as source:
        if (frame := next(filter(None, islice(source, MAX_POLL_COUNT)), None)) is None:
            return f"{source.label} is connected, but has not sent an image yet"
        image = frame.image
    if image.max() <= MAX_BLACK_LEVEL:
        raise CameraError(
            f"The image from {source.label} is black. Remove any lens cap, and add light."
        )
    return f"{source.label} delivers {image.shape[1]}x{image.shape[0]}"


def check_power() -> str:
    if not shutil.which("vcgencmd"):
        return "not checked: there is no vcgencmd, so this is not a Pi"
    output = subprocess.run(
        ["vcgencmd", "get_throttled"], capture_output=True, text=True, check=False
    ).stdout
    if not output.startswith("throttled=0x"):
        raise SettingsError(
            "vcgencmd does not respond. Run `sudo usermod -aG video $USER` and log in again."
        )
    flags = int(output.split("=")[1], 16)
    if remedies := [text for mask, text in REMEDY_BY_THROTTLING_MASK.items() if flags & mask]:
        raise SettingsError(f"Since it booted, this Pi has had {'; and '.join(remedies)}.")
    return "no under-voltage or throttling since boot"
