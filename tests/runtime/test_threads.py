"""An interrupt on the main thread ends the work on the others."""

import threading

import pytest

from skewtree.runtime.threads import Threads, give_up_if_abandoned


@pytest.mark.parametrize("nested", [False, True])
def test_an_interrupt_ends_a_task_that_would_run_on(nested, monkeypatch):
    monkeypatch.setattr("skewtree.runtime.threads.thread_count", lambda n_jobs: 2)
    started, finished = threading.Event(), []

    def long_task(_=None):
        started.set()
        for _ in range(2000):
            give_up_if_abandoned()
            threading.Event().wait(0.005)
        finished.append(True)

    def interrupt():
        started.wait()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), Threads() as threads:
        threads.both(
            interrupt, lambda: list(threads.each(long_task, [0])) if nested else long_task()
        )
    assert not finished
    assert threads.both(lambda: 1, give_up_if_abandoned) == (1, None)


@pytest.mark.parametrize(("n_jobs", "count"), [(None, 3), (-1, 3), (-2, 2), (2, 2), (64, 3)])
def test_threads_keep_within_the_quota(n_jobs, count, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 3)
    assert Threads(n_jobs).count == count


def test_small_work_does_not_ask_for_the_quota(monkeypatch):
    monkeypatch.delattr("joblib.cpu_count")
    calls = []
    Threads(None).share(lambda *span: calls.append(span), 10, steps=10)
    assert calls == [(0, 0, 10)]
