"""The wording that messages share: numbers, lists, counts and suggestions."""

from collections.abc import Iterable

#: Suggesting a name compares it with every choice, so long lists are narrowed first.
_MOST_CHOICES = 200


def nearest(word: str, choices: Iterable[str], count: int = 1) -> list[str]:
    """The choices that `word` is most likely a misspelling of, best first."""
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in choices}
    return [by_folded[match] for match in get_close_matches(word[:200].casefold(), by_folded, count)]


def number_text(value: float) -> str:
    """Four significant digits, with no exponent at everyday sizes."""
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e9 else f"{value + 0.0:.4g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def rounded(value: float, digits: int = 12) -> float:
    """A computed number as an author would write it. The default is far finer than a 32-bit float."""
    value = float(f"{value:.{digits}g}")
    return int(value) if value.is_integer() and abs(value) < 1e15 else value


def suggestion(word: str, choices: Iterable[str], otherwise: str = "") -> str:
    """Asks whether the nearest of `choices` was meant."""
    names = list(choices)
    if len(names) > _MOST_CHOICES:
        ends = word[:3].casefold(), word[-3:].casefold()
        alike = (name for name in names if name[:3].casefold() == ends[0] or name[-3:].casefold() == ends[1])
        names = [name for name in alike if abs(len(name) - len(word)) <= 1][:_MOST_CHOICES]
    close = nearest(word, names)
    return f'did you mean "{close[0]}"?' if close else otherwise


def listed(words: Iterable[str], conjunction: str = "and", *, most: int | None = None) -> str:
    """Such as "a, b and c", or past the `most` that are shown, "a, b and 3 more"."""
    shown = list(words)
    if most is not None and len(shown) > most:
        shown[most:] = [f"{len(shown) - most:,} more"]
    return f"{', '.join(shown[:-1])} {conjunction} {shown[-1]}" if len(shown) > 1 else "".join(shown)
