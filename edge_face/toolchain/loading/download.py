"""Downloads a model from the Hugging Face Hub."""

import logging
from pathlib import Path

from ...errors import ModelError
from ..tensor_file import summarize_error

SCHEME = "hf://"
log = logging.getLogger(__name__)


def download_model(url: str) -> Path:
    """Download `hf://OWNER/REPO/FILE`, and log its licence."""
    from huggingface_hub import ModelCard, hf_hub_download

    parts = url.removeprefix(SCHEME).split("/", 2)
    if len(parts) < 3 or not all(parts):
        raise ModelError(f"{url} must be hf://OWNER/REPO/FILE.")
    repository = "/".join(parts[:2])
    try:
        path = hf_hub_download(repository, parts[2])
    except Exception as error:  # The Hub client, its HTTP library and the OS have their own types.
        raise ModelError(f"Cannot download {url}: {summarize_error(error)}") from error
    try:
        licence = ModelCard.load(Path(hf_hub_download(repository, "README.md"))).data.get("license")
    except Exception:
        licence = None
    log.warning("Licence of %s: %s", repository, licence or "not stated; read its page before use")
    return Path(path)
