import json

import pytest


@pytest.fixture
def files(cli):
    """Runs `rig validate` and returns the `files` of its JSON report."""

    def files(*arguments, status=0, **options):
        report = json.loads(cli("validate", *arguments, "--format", "json", status=status, **options).stdout)
        assert (report["version"], report["ok"]) == (1, status == 0)
        return report["files"]

    return files


@pytest.fixture
def rules(files):
    """Runs `rig validate` and returns the rule of each finding."""

    def rules(*arguments, **options):
        return [found["rule"] for file in files(*arguments, **options) for found in file["findings"]]

    return rules
