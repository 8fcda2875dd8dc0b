import gc

import pytest

import rig
from rig.engine.rapier.engine import RapierEngine
from tests.sturdiness.mutations import ONE_OF_EACH


def live_worlds():
    gc.collect()
    return sum(type(each) is RapierEngine for each in gc.get_objects())


@pytest.mark.parametrize("host", ["reference", "unity"])
def test_a_finished_run_frees_its_world(host):
    """Each world holds a thread, so a long sweep would otherwise run out of them."""
    before = live_worlds()
    assert rig.simulate(ONE_OF_EACH, seconds=0.1, host=host).steps
    assert live_worlds() <= before
