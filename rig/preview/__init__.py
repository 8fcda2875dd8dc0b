"""Pictures, animations and traces of a run."""
