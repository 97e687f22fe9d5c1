import numpy as np
import pytest

import skewtree as st

Y = np.where(np.arange(1000) % 10 == 0, "bad", "good")
GROUPS, TIMES = np.arange(1000) // 5, np.arange(1000) // 8


def test_groups_stay_whole_and_a_larger_test_holds_a_smaller():
    parts = st.split_rows(Y, 0.2, 0.1, groups=GROUPS)
    assert [len(set(GROUPS[rows])) for rows in parts] == [140, 40, 20]
    assert [(Y[rows] == "bad").sum() for rows in parts] == [70, 20, 10]
    assert set(parts.test) < set(st.split_rows(Y, 0.2, 0.2, groups=GROUPS).test)


def test_the_latest_rows_are_set_aside_and_equal_times_stay_together():
    training, held_out, test = st.split_rows(Y, 0.2, 0.1, times=-TIMES)
    assert (len(training), len(held_out), len(test)) == (696, 208, 96)
    assert TIMES[test].max() < TIMES[held_out].min()
    assert TIMES[held_out].max() < TIMES[training].min()


def test_with_both_a_group_counts_only_in_the_part_where_it_began():
    parts = st.split_rows(Y, 0.2, 0.1, groups=GROUPS, times=TIMES)
    assert sum(len(set(GROUPS[rows])) for rows in parts) == 200
    assert [(rows[0], rows[-1]) for rows in parts] == [(0, 695), (700, 903), (905, 999)]


def test_cases_are_shared_out_by_class_and_rows_without_a_target_are_left_out():
    parts = st.split_cases(["bad", "good", "good", None], [100, 400, 500, 7], 0.2, 0.1)
    assert np.sum(parts, axis=0).tolist() == [100, 400, 500, 0]
    assert [(part[0], part[1:].sum()) for part in parts] == [(70, 630), (20, 180), (10, 90)]
    with pytest.raises(st.SkewtreeError, match="whole numbers"):
        st.split_cases(["bad", "good"], [1.5, 2])
