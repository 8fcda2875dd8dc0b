"""The functions and classes that join the layers. `rig` exports the public ones."""
