# TRANSITION
from rig.net.access import check_address as check_address
from rig.net.access import listen as listen
from rig.net.access import url_of as url_of
