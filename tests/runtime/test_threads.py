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
