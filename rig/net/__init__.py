"""One simulation, shared over WebSocket."""
