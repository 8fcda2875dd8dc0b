"""A scene as a document: Rig's JSON and packages, source maps, edits and the writing policy."""
