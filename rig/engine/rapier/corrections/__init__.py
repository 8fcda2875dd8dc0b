"""What rig changes in Rapier to make it agree with mechanics.

`Corrections` applies those to bodies and contacts, and `SubstepScheduler` those to joints. Rounded cylinder
rims and the flag for a mesh's inner edges are in `to_shape`, because queries use the very same shapes.
"""
