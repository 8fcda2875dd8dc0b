# TRANSITION
from rig.net.connection import Connection

Link = Connection
