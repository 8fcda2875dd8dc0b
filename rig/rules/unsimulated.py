from rig.rules.structure.not_simulated import left_out_components

not_simulated = left_out_components  # TRANSITION
