"""What rig changes in Rapier to make it agree with mechanics."""
