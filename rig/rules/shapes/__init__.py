"""Rules about the shapes of colliders."""
