"""Reads JSON Pointers; `rig.findings.pointer_to` writes them."""

#: The keys and indices that lead to a value.
Tokens = tuple[str | int, ...]


def tokens_of(pointer: str) -> list[str]:
    tokens = pointer.split("/")[1:]
    if "~" in pointer:
        return [token.replace("~1", "/").replace("~0", "~") for token in tokens]
    return tokens


def index_of(token: str) -> int | None:
    """The array index that `token` spells, if it spells one."""
    spells_one = token.isascii() and token.isdigit() and len(token) < 19 and (token == "0" or token[0] != "0")
    return int(token) if spells_one else None
