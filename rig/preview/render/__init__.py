"""A software renderer, so that pictures need no GPU: `shot` places the camera, and `renderer` draws."""
