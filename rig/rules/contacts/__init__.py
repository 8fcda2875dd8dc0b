"""Rules about what meets what, and how."""
