import signal

import pytest
from warmstart.core.interrupts import interrupt_calls, interrupt_deferred


def test_an_interrupt_waits_for_the_end_of_the_block_and_the_next_one_does_not():
    done = []
    with pytest.raises(KeyboardInterrupt), interrupt_deferred():
        signal.raise_signal(signal.SIGINT)
        done.append("the rest of the import")
    assert done == ["the rest of the import"]
    with pytest.raises(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)


def test_within_a_runs_loop_an_interrupt_stops_it_once_and_raises_nothing():
    stops = []
    with interrupt_calls(lambda: stops.append(True)):
        signal.raise_signal(signal.SIGINT)
        signal.raise_signal(signal.SIGINT)
    assert (stops, signal.getsignal(signal.SIGINT)) == ([True], signal.default_int_handler)
