from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import scipy.linalg  # noqa: F401
from threadpoolctl import threadpool_info

import skewtree as st
from skewtree.auto import teacher
from skewtree.runtime.blas import one_blas_thread


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def test_the_limit_lasts_until_its_last_user_leaves_and_is_then_lifted():
    before = blas_threads()
    with one_blas_thread():  # which must leave other threads free to set the limit later
        assert blas_threads() == {1}
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        users = {first: ExitStack(), second: ExitStack()}
        for thread, stack in users.items():
            thread.submit(stack.enter_context, one_blas_thread()).result()
            assert thread.submit(blas_threads).result() == {1}
        first.submit(users[first].close).result()
        assert second.submit(blas_threads).result() == {1}
        second.submit(users[second].close).result()
        assert blas_threads() == before


def test_a_teacher_has_one_blas_thread_wherever_it_is_fitted(monkeypatch):
    seen, logistic = set(), teacher.logistic
    monkeypatch.setattr(teacher, "logistic", lambda *a: seen.update(blas_threads()) or logistic(*a))
    X = np.random.default_rng(0).normal(size=(200, 3))
    y = X.sum(axis=1) > 1
    fitted = st.AutoTreeClassifier().fit(X, y)
    st.tune(fitted, {"max_leaves": [2, 4]}, X, y, cv=2, outer=None, progress=False)
    assert seen == {1}
