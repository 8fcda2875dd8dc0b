"""Rules about joints and their drives."""
