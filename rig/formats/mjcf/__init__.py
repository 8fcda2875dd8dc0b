"""MJCF, the format of MuJoCo, read through its own compiler."""
