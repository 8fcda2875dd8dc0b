"""glTF and mesh files, in and out."""
