# One process each (require_serial), so that a scene that several changed files affect is checked once.
- id: rig-validate
  name: rig validate
  description: Find faults in Rig scenes, scenarios and material files.
  entry: rig validate --skip-non-scenes --with-dependents
  language: python
  files: (?i)\.(json|rigz?|tscn|tres|godot|import|glb|gltf|bin|urdf|srdf|xacro|xml|obj|stl|ply|dae)$|(^|/)data/physical-materials/.+\.ron$
  require_serial: true

- id: rig-simulate
  name: rig simulate
  description: Run Rig scenes and scenarios, and fail when one of their checks does.
  entry: rig simulate --skip-non-scenes --with-dependents
  language: python
  files: (?i)\.(json|rigz?|tscn|tres|godot|import|glb|gltf|bin|urdf|srdf|xacro|xml|obj|stl|ply|dae)$|(^|/)data/physical-materials/.+\.ron$
  require_serial: true
