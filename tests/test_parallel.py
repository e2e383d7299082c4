import io
import itertools
import os
import signal
import subprocess
import sys
import time

import pytest

from medsift.errors import InputError
from medsift.parallel import WorkerDiedError, ordered_map, progress_bar


def slow_when_even(number):
    time.sleep(0.01 * (number % 2 == 0))
    return number, os.getpid()


def fails_at_three(number):
    if number == 3:
        raise InputError("three")
    return number


def dies_while_answering(number):
    if number == 1:
        signal.setitimer(signal.ITIMER_REAL, 0.2)  # By then it is blocked, half-way through its answer.
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        time.sleep(0.1)
        return bytes(20_000_000)
    return b""


def test_results_keep_their_order_and_come_from_other_processes():
    numbers, processes = zip(*ordered_map(slow_when_even, range(30), 3), strict=True)
    assert numbers == tuple(range(30))
    assert len(set(processes) - {os.getpid()}) == 3


def test_one_job_runs_here():
    assert list(ordered_map(slow_when_even, [1], 1)) == [(1, os.getpid())]


def test_an_endless_input_is_drawn_only_as_needed():
    source = itertools.count()
    assert list(itertools.islice(ordered_map(abs, source, 2), 5)) == [0, 1, 2, 3, 4]
    assert next(source) < 20


def test_an_error_is_raised_in_its_turn():
    results = ordered_map(fails_at_three, range(9), 2)
    assert [next(results) for _ in range(3)] == [0, 1, 2]
    with pytest.raises(InputError, match="three"):
        next(results)


def test_a_dead_worker_is_an_error():
    with pytest.raises(WorkerDiedError):
        list(ordered_map(os._exit, [1, 1, 1], 2))


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGALRM")
def test_a_worker_killed_half_way_through_its_answer_does_not_hang_the_run():
    def items():
        yield from (0, 1)
        time.sleep(1.5)

    with pytest.raises(WorkerDiedError):
        list(ordered_map(dies_while_answering, items(), 2))


def test_jobs_must_be_positive():
    with pytest.raises(InputError, match="1 or more"):
        ordered_map(abs, [], 0)


def test_workers_end_when_their_parent_is_killed():
    script = (
        "import multiprocessing, time; from medsift.parallel import ordered_map\n"
        "multiprocessing.set_start_method('spawn')\n"
        "def items(): yield from (600, 600); print('started', flush=True); yield 600\n"
        "list(ordered_map(time.sleep, items(), 2))"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline().strip() == b"started"
        parent.kill()
        # The workers share the pipe, so it closes only when they are gone.
        assert parent.communicate(timeout=60)[0] == b""


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_is_drawn_only_on_a_terminal(monkeypatch, is_terminal):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setenv("TERM", "xterm")
    with progress_bar() as progress:
        progress("[red]stage", 1, 4)
    assert ("[red]stage" in screen.getvalue() and "25%" in screen.getvalue()) == is_terminal
