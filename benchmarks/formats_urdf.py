"""A URDF for the benchmarks, to time `rig validate` against `simcheck --static-only`."""

from tests.formats.urdf.robots import LIMIT, ball, collision, inertial, joint, link, robot


def urdf_walker(legs, links_per_leg=6):
    """A robot with a row of legs, each a chain of revolute joints that ends in a massless frame."""
    trunk = collision(f'<box size="{0.2 * legs} 0.1 0.1"/>')
    across = 2 * legs * ((0.2 * legs) ** 2 + 0.01) / 12
    parts = [link("trunk", inertial(2 * legs, (legs / 300, across, across)), trunk)]
    for leg in range(legs):
        parent, at = "trunk", f"{0.2 * (leg - (legs - 1) / 2)} 0 -0.1"
        for name in (f"leg{leg}_{number}" for number in range(links_per_leg)):
            parts += [ball(name), joint(f"{name}_joint", "revolute", parent, name, LIMIT, at=at)]
            parent, at = name, "0 0 -0.1"
        parts += [link(f"foot{leg}"), joint(f"foot{leg}_joint", "fixed", parent, f"foot{leg}", at=at)]
    return robot(*parts)
