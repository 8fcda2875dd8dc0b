"""Pictures, animations and traces of a run.

`outputs` picks the observers. The `recorder` takes a `recording`, which `png`, `gif`, `glb` and `web.page`
each write in their own format. `traces` writes every step as it comes.
"""
