"""What rules and `rig inspect` compute with. Nothing here makes a finding."""
