"""One simulation, shared over WebSocket.

On the server, `serving` starts a `server`, which admits clients by `access`, carries out their `actions`
and sends them what `replication` makes. A `client` has a `connection`, which keeps a `remote_scene` current.
"""
