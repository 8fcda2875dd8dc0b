# TRANSITION
from rig.viewer.browser import open_in_browser as open_in_browser
