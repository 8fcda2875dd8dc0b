import json
import struct

import numpy as np
import pytest

from rig.preview.glb import write_glb
from tests.gltf_validation import gltf_faults
from tests.preview.runs import COMING_AND_GOING, DROP, PENDULUM, ball, record
from tests.scenes import CUP_MESH, WEIGHTLESS, box, capsule, entity, scene

ODDMENTS = scene(
    entity("cup", [0, 0, 0], mesh=CUP_MESH, collider={"kind": "mesh"}),
    entity("zone", [0, 3, 0], collider=box(sensor=True), actions=[{"at": 0.5, "teleport": [3, 0, 0]}]),
    entity("top", [0, 2, 0], body={"angularVelocityDegrees": [0, 0, 2000]}, collider=capsule()),
)


def tracks_of(recording, tmp_path):
    """The times and values of each (node name, property)."""
    write_glb(recording, str(tmp_path / "a.glb"))
    data = (tmp_path / "a.glb").read_bytes()
    (size,) = struct.unpack_from("<I", data, 12)
    root, binary = json.loads(data[20 : 20 + size]), data[28 + size :]

    def values(index):
        accessor = root["accessors"][index]
        view = root["bufferViews"][accessor["bufferView"]]
        array = np.frombuffer(binary, "<f4", view["byteLength"] // 4, view["byteOffset"])
        return array.reshape(accessor["count"], -1)

    (animation,) = root["animations"]
    tracks = {}
    for channel in animation["channels"]:
        target, sampler = channel["target"], animation["samplers"][channel["sampler"]]
        key = root["nodes"][target["node"]]["name"], target["path"]
        tracks[key] = values(sampler["input"])[:, 0], values(sampler["output"])
    return tracks


@pytest.mark.parametrize(
    ("document", "seconds"),
    [(DROP, 1), (DROP, 0), (COMING_AND_GOING, 2), (PENDULUM, 1), (ODDMENTS, 1), (scene(), 1)],
)
def test_the_validator_finds_no_fault(document, seconds, tmp_path):
    write_glb(record(document, seconds), str(tmp_path / "a.glb"))
    assert gltf_faults(tmp_path / "a.glb") == []


def test_motion_is_in_metres(tmp_path):
    glide = scene(ball("it", [100, 0, 0], 50, velocity=[200, 0, 0]), gravity=WEIGHTLESS, unit="mm")
    times, places = tracks_of(record(glide), tmp_path)["it", "translation"]
    assert places[:, 0] == pytest.approx(0.1 + 0.2 * times, abs=1e-4)


def test_what_does_not_exist_is_scaled_to_nothing(tmp_path):
    tracks = tracks_of(record(COMING_AND_GOING, 2.5), tmp_path)

    def scale_at(name, time):
        times, scales = tracks[name, "scale"]
        return scales[np.searchsorted(times, time) - 1, 0]

    assert [scale_at("spout#1 collider", time) for time in (0.5, 1.2, 2.4)] == [0, 1, 1]
    assert [scale_at("brief collider", time) for time in (0.5, 1.2, 2.4)] == [1, 1, 0]
