"""The live pages of `rig view` and `rig join`. They need the `view` extra."""
