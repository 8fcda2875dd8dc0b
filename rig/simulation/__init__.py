"""Time: actions, tracks, characters, events, checks and saves."""
