import threading
import time

import pytest

from capcast.runtime.threads import cores, in_parallel, in_threads, on_cores


def test_results_keep_their_order():
    with on_cores(3):
        assert in_parallel(lambda rows: (rows.start, rows.stop), 5, 2) == [(0, 2), (2, 4), (4, 5)]


def test_threads_divide_the_cores_among_them():
    with on_cores(8):
        assert list(in_threads(lambda _: cores(), range(5), 4)) == [2] * 5
        assert list(in_threads(lambda _: cores(), range(1), 4)) == [8]


def test_an_interruption_also_stops_the_work_inside_a_batch():
    begun, ended, steps = threading.Event(), threading.Event(), []

    def step(rows):
        begun.set()
        steps.append(time.sleep(0.01))

    def batch(number):
        if number == 0:
            begun.wait()
            raise KeyboardInterrupt
        try:
            in_parallel(step, 1_000, 1)
        finally:
            ended.set()

    with on_cores(2), pytest.raises(KeyboardInterrupt):
        list(in_threads(batch, range(2), 2))
    ended.wait()
    assert len(steps) < 1_000
