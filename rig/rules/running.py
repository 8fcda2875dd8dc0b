from rig.rules.catalogue import run_rules as run_rules  # TRANSITION
