"""OBJ, STL and PLY files."""
