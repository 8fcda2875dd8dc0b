"""What a scene means, as frozen objects in SI units. Knows no engine.

`resolve` builds the colliders, bodies, characters and joints, because they depend on each other. Every
other component is read from its `Node` when it is needed, as in `read_spawner(node)`, and read again
after a track has changed that node. Each default is written once, in the function that reads its field.
"""
