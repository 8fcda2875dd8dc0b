"""Rules about bodies and their mass."""
