import pytest

from tests.formats.godot.tscn import NO_DAMPING, tscn


@pytest.fixture
def level(write):
    """Writes a scene into a project without damping, and returns its path."""

    def level(*parts, name="level.tscn", settings="", **details):
        write(NO_DAMPING + settings, "project.godot")
        return write(tscn(*parts, **details), name)

    return level
