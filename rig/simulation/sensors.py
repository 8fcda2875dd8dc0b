"""What the sensors hold between steps. Their events within a step come with the engine's."""

from rig.document.entity import Fields
from rig.model.state import SavedState
from rig.simulation.stage import Stage
from rig.simulation.system import System


class SensorSystem(System):
    def __init__(self, stage: Stage) -> None:
        self._stage = stage

    def overlaps_of(self, id: str) -> list[str]:
        """The other side of each sensor overlap that involves a collider, or any collider of a body."""
        stage = self._stage
        stage.record(stage.collision.update_sensors())
        pairs = stage.collision.sensor_overlaps()
        sides = [*pairs, *((other, sensor) for sensor, other in pairs)]
        return sorted({other for own, other in sides if id in (own, stage.owners[own])})

    def saved_state(self) -> Fields:
        return {"inside": [list(pair) for pair in self._stage.collision.sensor_overlaps()]}

    def restore(self, state: SavedState) -> None:
        """Only what has changed since the save is an event."""
        stage = self._stage
        stage.collision.update_sensors()
        now, saved = set(stage.collision.sensor_overlaps()), state.overlaps
        for kind, pairs in (("enter", now - saved), ("exit", saved - now)):
            for sensor, other in sorted(pairs):
                if sensor in stage.colliders and other in stage.colliders:
                    stage.emit(kind, sensor, other)
