"""Rules about ids, references, the tree of entities, and what has no effect."""
