"""OBJ, STL, PLY and DAE files."""
