"""Lists in flat arrays, beside the same lists in plain Python."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rig.navigation.arrays import best_of_each, distinct, entries_of, numbered, starts_of

COUNT = 6
OWNERS = st.lists(st.integers(0, COUNT - 1), min_size=1, max_size=30)


@given(OWNERS, OWNERS)
def test_the_entries_of_some_owners(owners, asked):
    owners.sort()
    places, entries = entries_of(starts_of(np.array(owners), COUNT), np.array(asked))
    expected = [(place, n) for place, each in enumerate(asked) for n, of in enumerate(owners) if of == each]
    assert list(zip(places, entries, strict=True)) == expected


@given(st.lists(st.tuples(st.integers(-3, 3), st.floats(0, 9)), min_size=1))
def test_the_first_of_the_cheapest_in_each_group(entries):
    groups, costs = map(np.array, zip(*entries, strict=True))
    members = ([n for n, of in enumerate(groups) if of == group] for group in sorted(set(groups)))
    assert best_of_each(groups, costs).tolist() == [min(each, key=costs.__getitem__) for each in members]


@given(st.lists(st.tuples(st.integers(-2, 2), st.integers(-2, 2)), min_size=1))
def test_equal_rows_share_a_number_and_no_number_is_skipped(rows):
    numbers = numbered(np.array(rows)).tolist()
    assert len(set(zip(rows, numbers, strict=True))) == len(set(rows))
    assert set(numbers) == set(range(len(set(rows))))


@given(OWNERS)
def test_distinct_values_are_sorted(values):
    assert distinct(np.array(values)).tolist() == sorted(set(values))
