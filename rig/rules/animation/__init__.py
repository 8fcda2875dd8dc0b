"""Rules about what a scene moves by itself."""
