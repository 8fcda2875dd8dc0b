"""Pictures, animations and traces of a run.

`observers` picks what watches a run. The `recorder` takes a `recording`, which `png`, `gif`, `glb` and
`web.page` each write in their own format; `focus` decides what pictures show. `traces` writes every step.
"""
