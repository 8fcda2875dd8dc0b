"""Everything that steps a Rapier world: its bodies, joints and impacts, and the corrections to it."""
