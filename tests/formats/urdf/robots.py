"""Small URDF texts for tests."""

G = 9.81
BALL = '<sphere radius="0.05"/>'
LIMIT = '<limit lower="-2" upper="2" effort="100" velocity="3"/>'


def robot(*parts, name="bot"):
    return "\n".join([f'<robot name="{name}" xmlns:xacro="http://wiki.ros.org/xacro">', *parts, "</robot>"])


def inertial(mass=1, moments=(0.001, 0.001, 0.001), at="0 0 0", rpy="0 0 0"):
    xx, yy, zz = moments
    return (
        f'<inertial><origin xyz="{at}" rpy="{rpy}"/><mass value="{mass}"/>\n'
        f'<inertia ixx="{xx}" iyy="{yy}" izz="{zz}" ixy="0" ixz="0" iyz="0"/></inertial>'
    )


def collision(shape=BALL, at="0 0 0", tag="collision"):
    return f'<{tag}><origin xyz="{at}"/><geometry>\n{shape}</geometry></{tag}>'


def link(name, *parts):
    return "\n".join([f'<link name="{name}">', *parts, "</link>"])


def ball(name, at="0 0 0"):
    """1 kg."""
    return link(name, inertial(at=at), collision(at=at))


def joint(name, type, parent, child, *parts, at="0 0 0", rpy="0 0 0"):
    ends = f'<parent link="{parent}"/>\n<child link="{child}"/><origin xyz="{at}" rpy="{rpy}"/>'
    return "\n".join([f'<joint name="{name}" type="{type}">', ends, *parts, "</joint>"])


def pendulum(*parts, arm=None, limit=LIMIT):
    """1 kg at 0.5 m along X from a hinge about Y."""
    hinge = joint("swing", "revolute", "base", "arm", '<axis xyz="0 1 0"/>', limit)
    return robot(link("base"), arm or ball("arm", "0.5 0 0"), hinge, *parts)


def line_with(text, part):
    return text[: text.index(part)].count("\n") + 1


#: A tetrahedron with edges of 100 along the axes.
STL = (
    "solid t\n"
    + "".join(
        "facet normal 0 0 0\nouter loop\n"
        + "".join(f"vertex {('0 0 0', '100 0 0', '0 100 0', '0 0 100')[corner]}\n" for corner in face)
        + "endloop\nendfacet\n"
        for face in ((0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3))
    )
    + "endsolid t\n"
)
