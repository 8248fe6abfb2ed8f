"""Typed values from a request's path, query and JSON body. An invalid one gives status 400."""

from datetime import date, datetime
from typing import Any, NewType, TypeAlias, TypeVar, get_args, get_origin

import cattrs
from cattrs.v import format_exception
from flask import abort, request
from werkzeug.routing import BaseConverter

T = TypeVar("T")
MAX_INTEGER = 2**62
"""Within the range of an SQLite integer."""
Reference: TypeAlias = int | str
"""An integer id or a uid. In a body or a query, also a person's name."""
Count = NewType("Count", int)
"""An integer from 0 to `MAX_INTEGER`."""


class ReferenceConverter(BaseConverter):
    """`<ref:name>` in a rule matches an integer id or a uid."""

    regex = r"[0-9]{1,18}|[0-9a-fA-F]{8}[0-9a-fA-F-]{24,64}"

    def to_python(self, value: str) -> Reference:
        return int(value) if len(value) <= 18 else value.lower()


def _require_type(value: Any, expected_type: type) -> Any:
    if type(value) is not expected_type:
        raise TypeError
    return value


def _is_list(annotation: Any) -> bool:
    return get_origin(annotation) is list


def _parse_count(value: Any, _: object = None) -> int:
    if not 0 <= (count := int(value)) <= MAX_INTEGER:
        raise ValueError
    return count


def _parse_reference(value: Any, _: object) -> Reference:
    if isinstance(value, str):
        value.encode()  # JSON can hold a lone surrogate, which SQLite rejects.
        return value
    return _parse_count(_require_type(value, int))


def _parse_time(text: str, _: object) -> datetime:
    """A time without an offset is local to the device."""
    time = datetime.fromisoformat(text)
    if not 1970 <= time.year < 9999:
        raise ValueError
    return time.astimezone()


_query_converter = cattrs.Converter()
_query_converter.register_structure_hook(Count, _parse_count)
_query_converter.register_structure_hook(bool, lambda text, _: text.lower() in ("1", "true"))
_query_converter.register_structure_hook(datetime, _parse_time)
_query_converter.register_structure_hook(date, lambda text, _: date.fromisoformat(text))

# By default cattrs coerces, so that the number 1 would pass as a name and "no" as true.
_body_converter = _query_converter.copy()
_body_converter.register_structure_hook(str, _require_type)
_body_converter.register_structure_hook(bool, _require_type)
_body_converter.register_structure_hook(Count, lambda v, _: _parse_count(_require_type(v, int)))
_body_converter.register_structure_hook(Reference, _parse_reference)
_body_converter.register_structure_hook(
    Reference | None, lambda value, _: None if value is None else _parse_reference(value, _)
)
_body_converter.register_structure_hook_func(
    _is_list,
    lambda values, annotation: [
        _body_converter.structure(value, get_args(annotation)[0])
        for value in _require_type(values, list)
    ],
)


def _format_problem(error: BaseException, expected_type: Any) -> str:
    return format_exception(error, None) if isinstance(error, KeyError) else "invalid value"


def _structure(converter: cattrs.Converter, values: Any, schema: type[T], source: str) -> T:
    if not isinstance(values, dict):
        abort(400, "The request's body must be a JSON object.")
    try:
        return converter.structure(values, schema)
    except cattrs.BaseValidationError as error:
        problem = cattrs.transform_error(error, source, _format_problem)[0]
        abort(400, f"The request is invalid: {problem.replace('@', 'at')}.")


def read_body(schema: type[T]) -> T:
    """The JSON body as the dataclass `schema`."""
    return _structure(_body_converter, request.get_json(), schema, "body")


def read_query(schema: type[T]) -> T:
    """The query as the dataclass `schema`. An empty parameter counts as absent."""
    values = {key: value for key, value in request.args.items() if value}
    return _structure(_query_converter, values, schema, "query")


def is_forced() -> bool:
    return request.args.get("force") == "1"
