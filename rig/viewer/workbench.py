# TRANSITION
from rig.viewer.workspace import Workspace

Workbench = Workspace
