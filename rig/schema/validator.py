"""The one validator, jsonschema-rs, set up so that it fetches nothing."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

from rig.errors import RigError

if TYPE_CHECKING:
    from jsonschema_rs import Validator


def compiled(schema: dict[str, Any], keywords: dict[str, Any] | None = None) -> "Validator":
    """`keywords` are classes that take the place of the validator's own code for those keywords."""
    import jsonschema_rs

    try:
        return jsonschema_rs.Draft202012Validator(
            schema, offline=True, validate_formats=False, keywords=keywords
        )
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        raise RigError(f"a schema from --schemas cannot be used: {str(error).splitlines()[0]}") from error


@cache
def pattern_test(pattern: str) -> Callable[[str], bool]:
    """A schema's patterns are ECMAScript's, which `re` reads otherwise or not at all."""
    return compiled({"pattern": pattern}).is_valid
