import rig
from tests.scenes import HIDDEN_GROUP, WEIGHTLESS, box, entity, scene, turn
from tests.simulation.parts import animation, ball, near, pairs, platform, run, start


def spout(prototype="ball", position=(0, 5, 0), *, parts=None, **fields):
    return entity("spout", position, spawner={"prototype": prototype, "period": 1, **fields}, **parts or {})


def times(events):
    return [event.time for event in events if event.kind == "spawn"]


def test_clones_come_each_period_up_to_the_limit_as_authored():
    original = ball(body={"velocity": [2, 0, 0]}, actions=[{"impulse": [0, 0, 9]}])
    sim = start(original, spout(maxAlive=2), gravity=WEIGHTLESS)
    events = run(sim, 4)
    assert times(events) == near([1, 2], 1e-9)
    assert pairs(events, "spawn") == [("spout#1", "spout"), ("spout#2", "spout")]
    assert sim.body("spout#1").position == near([6, 5, 0], 1e-3)


def test_a_removed_clone_makes_room_on_the_next_beat():
    sim = start(ball(), spout())
    run(sim, 2.5)
    sim.remove("spout#1")
    events = run(sim, 2)
    assert times(events) == near([3], 1e-9)
    assert sim.state().ids == ("ball", "spout#2")


def test_a_period_shorter_than_a_step():
    sim = start(entity("dot"), spout("dot", period=0.005, maxAlive=1000))
    assert len(times(run(sim, 0.5))) == 100


def test_a_track_switches_a_spawner_on():
    sim = start(ball(), spout(active=False), animation("spout", "active", [2, 2.001], [0, 1]))
    assert times(run(sim, 4)) == near([3], 1e-9)


def test_a_spawner_on_a_moving_body_clones_where_it_is():
    cart = platform(body={"velocity": [3, 0, 0], "angularVelocityDegrees": [0, 90, 0]})
    sim = start(cart, ball(position=[0, -9, 0]), spout(parts={"parent": "platform"}))
    run(sim, 1)
    assert sim.body("spout#1").position == near([3, 5, 0])
    assert sim.body("spout#1").rotation == near(turn("y", 90))


def test_a_clone_of_a_template_brings_joints_and_tracks_of_its_own():
    sim = start(
        entity("swing", extra=HIDDEN_GROUP),
        platform("bar", parent="swing", collider=box(0.1, 0.1, 0.1)),
        ball("seat", [0, -2, 0], parent="swing"),
        entity("rope", joint={"kind": "distance", "a": "seat", "b": "bar"}),
        animation("bar", "position.y", [0, 4], [0, 1], parent="swing"),
        spout("swing"),
    )
    assert sim.state().ids == ()
    run(sim, 3)
    assert sim.body("spout#1/seat").position == near([0, 5.5 - 2, 0], 0.01)
    sim.remove("spout#1")
    sim.step()
    assert sim.state().ids == ()


def test_spawners_that_stop_for_different_reasons_are_not_folded_together(monkeypatch):
    monkeypatch.setattr("rig.simulation.spawners.MAX_ENTITIES", 5)
    state = {"version": 1, "time": 0, "authored": {"knot": {"rig.spatial.instance": {"source": "knot"}}}}
    knot = entity("knot", extra={"x.rigsim.state": state})  # a save that was edited into a cycle
    tangled = entity("tangled", spawner={"prototype": "knot", "period": 1})
    spouts = [entity(f"spout{number}", spawner={"prototype": "ball", "period": 1}) for number in range(6)]
    found = rig.simulate(scene(ball(), knot, tangled, *spouts), seconds=1).findings
    stopped = [(each.entity, each.count) for each in found if each.rule == "not-simulated"]
    assert stopped == [("tangled", 1), ("spout0", 6)]


def test_spawning_and_removing_leaves_nothing_behind():
    sim = start(ball(), entity("tip", parent="ball"))

    def sizes():
        parts = (sim._stage, sim._stage.tree, *sim._stage._systems)
        return [
            len(value) for part in parts for value in vars(part).values() if isinstance(value, dict | set)
        ]

    def cycle():
        id = sim.spawn("ball", [0, 5, 0])
        sim.force(id, [1, 0, 0])
        sim.step()
        sim.remove(id)
        sim.step()
        return sizes()

    assert cycle() == cycle()
