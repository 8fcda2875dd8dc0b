"""Random JSON values, and the many ways an editor may write them."""

import json

from hypothesis import strategies as st

from rig.findings import pointer_to

words = st.text('ab-0~/"\\[]{}:, \né😀', max_size=4)
scalars = (
    st.none()
    | st.booleans()
    | st.integers(-999, 999)
    | st.floats(allow_nan=False, allow_infinity=False)
    | words
)
long_arrays = st.builds(
    lambda item, size: [item] * size, scalars | st.just([1.5, {"a": "]"}]), st.sampled_from([40, 700])
)
values = st.recursive(
    scalars | long_arrays,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(words, inner, max_size=4),
    max_leaves=12,
)
documents = st.dictionaries(words, values, min_size=1, max_size=4)


@st.composite
def texts_of(draw, value):
    text = json.dumps(
        value,
        indent=draw(st.sampled_from([None, 0, 2, "\t"])),
        separators=draw(st.sampled_from([(",", ":"), (", ", ": "), (" , ", " : ")])),
        ensure_ascii=draw(st.booleans()),
    )
    return (
        draw(st.sampled_from(["", " \n"])) + text.replace("\n", draw(st.sampled_from(["\n", "\r\n"]))) + "\n"
    )


@st.composite
def places_in(draw, value):
    """The pointer of something below the top of `value`, and the path and value there."""
    path = []
    while isinstance(value, dict | list) and value and (not path or draw(st.integers(0, 3))):
        keys = st.sampled_from(list(value)) if isinstance(value, dict) else st.integers(0, len(value) - 1)
        path.append(draw(keys))
        value = value[path[-1]]
    return pointer_to(*path), path, value
