"""What a scene means, as frozen objects in SI units. Knows no engine."""
