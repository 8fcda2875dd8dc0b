<?xml version="1.0"?>
<!-- A desk arm with a parallel gripper. Each inertia is that of the link's shape, filled evenly. -->
<robot name="arm">
  <link name="base">
    <collision>
      <origin xyz="0 0 0.03"/>
      <geometry><cylinder radius="0.09" length="0.06"/></geometry>
    </collision>
    <inertial>
      <origin xyz="0 0 0.03"/>
      <mass value="2"/>
      <inertia ixx="0.00465" iyy="0.00465" izz="0.0081" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="waist" type="continuous">
    <parent link="base"/>
    <child link="column"/>
    <origin xyz="0 0 0.06"/>
    <axis xyz="0 0 1"/>
    <limit effort="6" velocity="2"/>
    <dynamics damping="0.05"/>
  </joint>
  <link name="column">
    <collision>
      <origin xyz="0 0 0.07"/>
      <geometry><cylinder radius="0.04" length="0.14"/></geometry>
    </collision>
    <inertial>
      <origin xyz="0 0 0.07"/>
      <mass value="0.9"/>
      <inertia ixx="0.00183" iyy="0.00183" izz="0.00072" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="shoulder" type="revolute">
    <parent link="column"/>
    <child link="upper_arm"/>
    <origin xyz="0 0 0.14"/>
    <axis xyz="0 -1 0"/>
    <limit lower="-0.3" upper="1.9" effort="9" velocity="2"/>
  </joint>
  <link name="upper_arm">
    <collision>
      <origin xyz="0.15 0 0"/>
      <geometry><box size="0.3 0.05 0.05"/></geometry>
    </collision>
    <inertial>
      <origin xyz="0.15 0 0"/>
      <mass value="0.6"/>
      <inertia ixx="0.00025" iyy="0.004625" izz="0.004625" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/>
    <child link="forearm"/>
    <origin xyz="0.3 0 0"/>
    <axis xyz="0 -1 0"/>
    <limit lower="-2.4" upper="2.4" effort="4" velocity="2.5"/>
  </joint>
  <link name="forearm">
    <collision>
      <origin xyz="0.12 0 0"/>
      <geometry><box size="0.24 0.04 0.04"/></geometry>
    </collision>
    <inertial>
      <origin xyz="0.12 0 0"/>
      <mass value="0.3"/>
      <inertia ixx="0.00008" iyy="0.00148" izz="0.00148" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="wrist" type="fixed">
    <parent link="forearm"/>
    <child link="palm"/>
    <origin xyz="0.25 0 0"/>
  </joint>
  <link name="palm">
    <collision>
      <geometry><box size="0.02 0.1 0.04"/></geometry>
    </collision>
    <inertial>
      <mass value="0.12"/>
      <inertia ixx="0.000116" iyy="0.00002" izz="0.000104" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="grip" type="prismatic">
    <parent link="palm"/>
    <child link="left_finger"/>
    <origin xyz="0.04 0.005 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="0" upper="0.04" effort="20" velocity="0.1"/>
  </joint>
  <link name="left_finger">
    <collision>
      <geometry><box size="0.06 0.01 0.02"/></geometry>
    </collision>
    <inertial>
      <mass value="0.024"/>
      <inertia ixx="1e-6" iyy="8e-6" izz="7.4e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="grip_mirror" type="prismatic">
    <parent link="palm"/>
    <child link="right_finger"/>
    <origin xyz="0.04 -0.005 0"/>
    <axis xyz="0 -1 0"/>
    <limit lower="0" upper="0.04" effort="20" velocity="0.1"/>
    <mimic joint="grip"/>
  </joint>
  <link name="right_finger">
    <collision>
      <geometry><box size="0.06 0.01 0.02"/></geometry>
    </collision>
    <inertial>
      <mass value="0.024"/>
      <inertia ixx="1e-6" iyy="8e-6" izz="7.4e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="tool_mount" type="fixed">
    <parent link="palm"/>
    <child link="tool"/>
    <origin xyz="0.05 0 0"/>
  </joint>
  <link name="tool"/>
</robot>
