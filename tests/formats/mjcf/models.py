"""Small MJCF models."""

BALL = '<body name="ball" pos="0 0 1"><freejoint/><geom name="skin" size="0.1"/></body>'
FLOOR = '<geom name="floor" type="plane" size="1 1 0.1"/>'

#: It uses nearly all that the reader knows.
EVERYTHING = """<mujoco model="all">
  <compiler angle="degree"/>
  <option timestep="0.004" gravity="0 0 -9.8"/>
  <default>
    <joint damping="0.1" armature="0.01"/>
    <default class="pad"><geom friction="0.7" priority="1" condim="4"/></default>
  </default>
  <asset>
    <texture name="tiles" type="2d" builtin="checker" width="8" height="8"/>
    <material name="stone" texture="tiles"/>
    <mesh name="wedge" vertex="0 0 0 0.2 0 0 0 0.2 0 0 0 0.2" scale="1 1 1"/>
    <hfield name="hill" nrow="2" ncol="3" size="1 1 0.5 0.1" elevation="0 1 0 0 1 0"/>
  </asset>
  <worldbody>
    <geom name="floor" type="plane" size="5 5 0.1" material="stone"/>
    <geom name="hill" type="hfield" hfield="hill" pos="4 0 0"/>
    <body name="base" pos="0 0 1" euler="10 20 30">
      <geom type="box" size="0.1 0.1 0.1"/>
      <body name="arm" pos="0.3 0 0">
        <joint name="lift" type="slide" axis="0 0 1" range="0.1 0.5"/>
        <joint name="swing" axis="0 1 0" pos="-0.1 0 0" ref="5" range="20 90" stiffness="2" springref="30"/>
        <geom type="capsule" fromto="0 0 0 0.3 0 0" size="0.03"/>
        <body name="palm" pos="0.4 0 0" quat="1 0.2 0 0">
          <inertial pos="0 0.01 0" mass="0.5" fullinertia="0.002 0.003 0.004 0.0001 0 0.0002"/>
          <geom type="cylinder" size="0.05 0.06"/>
          <site name="tip" pos="0.1 0 0"/>
          <body name="left" pos="0.1 0.1 0"><joint name="left" frictionloss="0.01"/>
            <geom class="pad" type="ellipsoid" size="0.05 0.02 0.03"/></body>
          <body name="right" pos="0.1 -0.1 0"><joint name="right"/>
            <geom class="pad" name="pad" type="box" size="0.05 0.02 0.03"/></body>
        </body>
      </body>
    </body>
    <body name="rock" pos="-1 0 0.5" gravcomp="0.5"><freejoint/>
      <geom name="rock" type="mesh" mesh="wedge"/></body>
    <body name="hook" pos="0 2 2" mocap="true"><site name="hook"/></body>
    <body name="lamp" pos="0 2 1.5"><freejoint/><geom size="0.1" contype="2" conaffinity="1"/></body>
    <replicate count="2" offset="0 -1 0">
      <body name="bob" pos="0 -2 1"><joint type="ball" armature="0"/><geom pos="0.2 0 0" size="0.1"/></body>
    </replicate>
  </worldbody>
  <contact><exclude body1="base" body2="arm"/><pair geom1="floor" geom2="rock"/></contact>
  <tendon><fixed name="grip"><joint joint="left" coef="0.5"/><joint joint="right" coef="-0.5"/></fixed>
  </tendon>
  <equality>
    <joint joint1="right" joint2="left" polycoef="0 -1 0 0 0"/>
    <connect name="cord" body1="lamp" body2="hook" anchor="0 0 0.5"/>
  </equality>
  <actuator>
    <position name="lift" joint="lift" kp="2000" kv="100" ctrlrange="0.1 0.5" forcerange="-200 200"/>
    <motor joint="swing" gear="5" ctrlrange="-1 1"/>
    <position name="grip" tendon="grip" kp="3"/>
  </actuator>
</mujoco>
"""


def model(bodies, rest=""):
    return f"<mujoco>\n<worldbody>\n{bodies}\n</worldbody>\n{rest}\n</mujoco>\n"


def scenario(entities=None, **keys):
    return {"rigsim": 1, "scene": "m.xml", "entities": entities or {}, **keys}
