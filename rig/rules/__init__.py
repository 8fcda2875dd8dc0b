"""The rules that check a scene without running it, by family. `rig.rules.rule` shows how to write one."""
