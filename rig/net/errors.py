# TRANSITION
from rig.net.transport import DisconnectedError as DisconnectedError
from rig.net.transport import RefusedError as RefusedError
