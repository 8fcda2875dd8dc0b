"""The keys of the components that rig gives a meaning to."""

TRANSFORM = "rig.spatial.transform"
RELATIONSHIP = "rig.spatial.relationship"
INSTANCE = "rig.spatial.instance"
GROUP = "rig.spatial.group"
VISIBILITY = "rig.render.visibility"
SELECTABLE = "rig.interact.selectable"
NAMED = "rig.meta.named"
TAGS = "rig.meta.tags"
ASSET = "rig.media.asset_ref"
REPLICA = "rig.net.replica"

MESH = "rig.geometry.mesh"
CAD_CUBOID = "rig.cad.cuboid"
CAD_CYLINDER = "rig.cad.cylinder"
CAD_SPHERE = "rig.cad.sphere"
CAD_SOLIDS = (CAD_CUBOID, CAD_CYLINDER, CAD_SPHERE)

WORLD = "rig.sim.world"
COLLIDER = "rig.sim.collider"
BODY = "rig.sim.rigidbody"
JOINT = "rig.sim.joint"
ACTUATOR = "rig.sim.actuator"
ARTICULATION = "rig.sim.articulation"
CHARACTER = "rig.sim.character"
AGENT = "rig.sim.agent"
NAVMESH = "rig.sim.navmesh"
DOMAIN = "rig.sim.domain"
EPISODE = "rig.sim.episode"
SPAWNER = "rig.play.spawner"

CLIP = "rig.anim.clip"
TRACK = "rig.anim.track"
TWEEN = "rig.anim.tween"

SHAPE = "x.rigsim.shape"
DRIVETRAIN = "x.rigsim.drivetrain"
MATERIAL = "x.rigsim.material"
HOST = "x.rigsim.host"
UNREAD = "x.rigsim.unread"
IGNORE = "x.rigsim.ignore"
ACTIONS = "x.rigsim.actions"
EXPECT = "x.rigsim.expect"
SOLVER = "x.rigsim.solver"
STATE = "x.rigsim.state"

#: The components that give an entity a presence in the solver.
PHYSICAL = frozenset((BODY, CHARACTER, COLLIDER))
