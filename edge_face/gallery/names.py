"""People's names: validation, and the keys by which they are compared and searched."""

import unicodedata

from ..errors import PersonError

MAX_NAME_LENGTH = 200
# Unicode does not decompose these letters into a base letter and an accent.
_BASE_LETTERS = str.maketrans(
    dict(zip("øłđðħıŧ’", "olddhit'", strict=True)) | {"æ": "ae", "œ": "oe", "þ": "th"}  # noqa: RUF001
)


def normalize_name(name: str) -> str:
    """The name as it is stored and shown."""
    normalized = unicodedata.normalize("NFC", " ".join(name.split()))
    if not make_name_key(normalized):
        raise PersonError("A name cannot be empty.")
    if len(normalized) > MAX_NAME_LENGTH:
        raise PersonError(f"A name can have at most {MAX_NAME_LENGTH} characters.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in normalized):
        raise PersonError(f"The name {normalized!a} holds a control character, or is not UTF-8.")
    return normalized


def _remove_category(text: str, category: str) -> str:
    return "".join(character for character in text if unicodedata.category(character) != category)


def make_name_key(name: str) -> str:
    """The same for names that differ only in case, spacing, Unicode form or invisible marks."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKD", name).casefold())
    return " ".join(_remove_category(folded, "Cf").split())


def make_search_key(text: str) -> str:
    """Like `make_name_key`, and also without accents, so that "zoe" finds "Zoë"."""
    decomposed = unicodedata.normalize("NFKD", make_name_key(text))
    return _remove_category(decomposed, "Mn").translate(_BASE_LETTERS)
