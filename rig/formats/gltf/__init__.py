"""glTF, with the OMI physics extensions."""
