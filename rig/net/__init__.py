"""One simulation, shared over WebSocket.

On the server, a `served_scene` starts a `server`, which admits clients by `access`, carries out their
`actions` and sends them what `replication` makes. A `client` has a `connection`, which keeps a
`remote_scene` current.
"""
