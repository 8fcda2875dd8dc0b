import json

import pytest


@pytest.fixture
def report(cli):
    """The JSON of `rig simulate`, which must hold no NaN or Infinity."""

    def run(*arguments, status=0):
        text = cli("simulate", *arguments, "--format", "json", status=status).stdout
        return json.loads(text, parse_constant=pytest.fail)

    return run
