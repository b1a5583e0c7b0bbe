import os

from warmstart.sandbox.guest import task_setup


def test_a_full_disk_is_seen_though_others_free_as_much_space_meanwhile(monkeypatch):
    monkeypatch.setattr(task_setup, "background", lambda work: None)
    monkeypatch.setattr(task_setup, "kill_all", lambda: None)
    monkeypatch.setattr(task_setup, "_free", lambda: 1 << 30)
    monkeypatch.setattr(task_setup.DiskWatch, "_written", lambda self: 21 << 20)
    waits = iter([(7, 0)])

    def wait():
        if ended := next(waits, None):
            return ended
        raise ChildProcessError

    monkeypatch.setattr(os, "wait", wait)
    setup = object.__new__(task_setup.TaskSetup)
    setup.disk = task_setup.DiskWatch(20 << 20)
    assert (setup.wait(7), setup.disk.full) == (0, True)
