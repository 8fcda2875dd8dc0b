# TRANSITION
from rig.net.client import join as join
from rig.net.connection import open_connection

open_link = open_connection
