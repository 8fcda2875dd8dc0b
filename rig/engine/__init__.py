"""Physics: the `Engine` protocol, its implementations, and the collision world that they share."""
