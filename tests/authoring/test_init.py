import pytest

import rig
from rig.authoring.templates import TEMPLATES


@pytest.mark.parametrize("template", TEMPLATES)
def test_a_template_is_clean_and_passes_its_checks(cli, template):
    cli("init", "--template", template)
    run = rig.simulate("scene.json")
    assert run.findings == ()
    assert run.checks
    assert [check.message for check in run.checks if not check.passed] == []


def test_init_never_overwrites(cli, write):
    path = write("precious")
    assert "already exists" in cli("init", path, status=2).stderr
    assert path.read_text() == "precious"
