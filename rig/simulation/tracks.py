"""Plays tracks and tweens."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rig.geometry.vectors import unit_quat
from rig.model.components import CLIP, TRACK, TRANSFORM, TWEEN
from rig.model.model import Model
from rig.model.properties import Property
from rig.model.tracks import Animation, Channel, Timeline, clip_timeline, tween_timeline, waits_for_play
from rig.simulation.changes import change

if TYPE_CHECKING:
    from rig.simulation.stage import Stage


@dataclass(slots=True)
class _Player:
    channel: Channel
    clip: str | None  # None for a tween, which keeps its own time
    timeline: Timeline
    is_seamless: bool  # whether it ends as it begins
    cuts: list[float]
    start: float | None = None  # of the playing that it has last been sampled for
    is_over: bool = False


class Tracks:
    def __init__(self, stage: "Stage") -> None:
        self._stage = stage
        self._players: list[_Player] = []
        self.clip_starts: dict[str, float | None] = {}  # None while a clip waits or is stopped
        self.tween_starts: dict[str, float] = {}
        self.has_acted = False  # in the last step

    def add(self, model: Model) -> None:
        now = self._stage.time
        for node in model.having(CLIP):
            self.clip_starts[node.id] = None if waits_for_play(node) else now
        for node in model.having(TWEEN):
            if node.components[TWEEN].get("playing", True):
                self.tween_starts[node.id] = now - node.components[TWEEN].get("elapsed", 0)
        holders = {node.id: node for node in (*model.having(TRACK), *model.having(TWEEN))}
        animation = Animation(self._stage.nodes)
        for channel in animation.channels(sorted(holders.values(), key=lambda node: node.entity.number)):
            if not animation.obstacle(channel):
                self._add_player(channel)

    def remove(self, ids: Collection[str]) -> None:
        for id in ids:
            self.clip_starts.pop(id, None)
            self.tween_starts.pop(id, None)
        self._players = [player for player in self._players if self._is_live(player.channel, ids)]

    def resume(self, clip_starts: dict[str, float | None]) -> None:
        """Takes over the clips of a saved run. Those that had ended stay silent."""
        self.clip_starts |= {id: start for id, start in clip_starts.items() if id in self.clip_starts}
        for player in self._players:
            start = clip_starts.get(player.clip) if player.clip else None
            if (
                start is not None
                and start < self._stage.time
                and player.timeline.is_over(self._stage.time - start)
            ):
                player.start, player.is_over = start, True

    def before_step(self, now: float, end: float) -> None:
        """Sets the values for the step's end. A pose that begins, is cut or starts over is not swept."""
        jumps, samples = [], []
        for player in self._players:
            channel, timeline = player.channel, player.timeline
            start = self.clip_starts.get(player.clip) if player.clip else self.tween_starts[channel.node.id]
            if start is None or (player.is_over and start == player.start):
                continue
            before, after = timeline.local(now - start), timeline.local(end - start)
            if channel.property.component == TRANSFORM:
                if timeline.wrap == "loop" and timeline.passes(end - start) > timeline.passes(now - start):
                    jumps += [] if player.is_seamless else [(channel, 0.0)]
                elif bisect_right(player.cuts, before) != bisect_right(player.cuts, after):
                    jumps.append((channel, after))
                elif start != player.start:
                    jumps.append((channel, before))
            player.start, player.is_over = start, timeline.is_over(end - start)
            samples.append((channel, after))
        if jumps:
            self._apply(jumps)
            self._stage.kinematics.settle()
        self.has_acted = self._apply(samples)

    def _add_player(self, channel: Channel) -> None:
        fields, clip = channel.fields(), None
        if channel.component == TWEEN:
            timeline = tween_timeline(fields)
        elif (clip := fields["clip"]) in self.clip_starts:
            timeline = clip_timeline(self._stage.nodes[clip].components[CLIP])
        else:
            return
        first, last = channel.value_at(0.0), channel.value_at(timeline.duration)
        is_seamless = math.dist(first, last) < 1e-9
        if channel.property.kind == "quaternion" and len(first) == 4:
            is_seamless = abs(sum(map(float.__mul__, unit_quat(first), unit_quat(last)))) > 1 - 1e-9
        self._players.append(_Player(channel, clip, timeline, is_seamless, channel.cuts()))
        if channel.property.component == TRANSFORM:
            self._set_sensors_moving(channel.target)

    def _set_sensors_moving(self, root: str) -> None:
        colliders = self._stage.world.colliders
        for id in self._stage.placement.subtree(root):
            if id in colliders and colliders[id].model.sensor:
                self._stage.world.sensors.animated.add(colliders[id])

    def _is_live(self, channel: Channel, removed: Collection[str]) -> bool:
        if channel.node.id in removed or channel.target in removed:
            return False
        component = channel.property.component
        return component == TRANSFORM or component in self._stage.nodes[channel.target].components

    def _apply(self, samples: Iterable[tuple[Channel, float]]) -> bool:
        values: dict[tuple[str, str], list[tuple[Property, Sequence[float]]]] = defaultdict(list)
        for channel, time in samples:
            values[channel.target, channel.property.component].append(
                (channel.property, channel.value_at(time))
            )
        changed = [change(self._stage, id, settings) for (id, _), settings in values.items()]
        return any(changed)
