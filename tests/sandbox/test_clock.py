import time

import pytest
from programs import make_system, play
from shell_work import LONG_AGO, in_turn, outputs, shell, shell_agent
from warmstart.agents.problem import Attachment, Problem
from warmstart.agents.replay import replay
from warmstart.agents.replay_rules import ReplayRules
from warmstart.agents.tape import Tape
from warmstart.sandbox.program import Limits, Program, Runtime
from warmstart.sandbox.warm_pool import execute


def test_time_starts_at_the_recorded_instant_and_moves_with_replies_and_sleep(tmp_path, sandbox):
    script = ["date +%F,%T", "date +%s; sleep 0.5; sleep 0.5; date +%s", "sleep 0.1 & wait; date +%s", "uname -r"]
    expected = ["2024-02-29,12:34:10\n", f"{LONG_AGO + 20}\n{LONG_AGO + 21}\n", f"{LONG_AGO + 31}\n", "6.1.0\n"]
    assert shell(tmp_path, sandbox, *script) == expected


def test_a_kept_sandbox_gives_each_episode_its_own_clock(tmp_path, sandbox):
    system = make_system(tmp_path, "first = int(time.time()); say('a'); answer(f'{first} {int(time.time())}')")
    for started in (LONG_AGO, LONG_AGO - 600, LONG_AGO + 6000):
        episode = play(system, sandbox, tape=Tape(rules=ReplayRules(version=2, started=started)))
        assert episode.answer == f"{started} {started + 10}"
    assert abs(int(play(system, sandbox, tape=Tape(rules=ReplayRules())).answer.split()[0]) - time.time()) < 600


def test_the_working_directory_holds_only_text_and_the_clocks_place_repeats(tmp_path, sandbox):
    system, script = shell_agent(tmp_path), ["find . -type f -exec grep -LI . {} +", "echo $WARMSTART_CLOCK"]
    assert outputs(play(system, sandbox, in_turn(script))) == ["", "/dev/shm/.warmstart-clock\n"]


def test_the_clock_can_lie_where_an_older_tape_listed_it(sandbox):
    command = ["sh", "-c", "date +%Y; ls -A .warmstart"]
    for inside, listed in ((True, [b"clock"]), (False, [])):
        program = Program(Runtime(), command, {}, clock=LONG_AGO, clock_in_workdir=inside)
        assert execute(sandbox, program, Limits()).log.split() == [b"2024", *listed, b"site", b"tmp"]


def test_a_tape_of_version_2_finds_the_clock_where_it_was(tmp_path, process):
    assert shell(tmp_path, process, "ls .warmstart/clock") == [".warmstart/clock\n"]


def test_files_are_dated_by_the_step_that_wrote_them(tmp_path, sandbox):
    script = [
        "touch a; stat -c %Y agent.py a",
        "touch b; cp -p a c; touch -d 2001-01-01 d; touch -d 2031-01-01 e; mv kit.py f; stat -c %Y b c d e f",
        "touch a; touch g; python -c 'import time; time.sleep(0.02)'; touch a; [ a -nt g -a g -nt b ] && echo ordered",
    ]
    first, second, third = shell(tmp_path, sandbox, *script)
    assert [*map(int, first.split())] == [LONG_AGO - 60, LONG_AGO + 10]
    assert [*map(int, second.split())] == [LONG_AGO + 20, LONG_AGO + 10, 978307200, 1924992000, LONG_AGO - 60]
    assert third == "ordered\n"


def test_no_file_is_from_the_future(tmp_path, sandbox):
    newer = "python -c 'import os, time; print(os.path.getmtime(\"a\") < time.time())'"
    assert shell(tmp_path, sandbox, f"python -c 'import time; time.sleep(0.3)'; touch a; {newer}") == ["True\n"]


def test_python_sees_an_edit_of_one_character_within_one_step_and_across_two(tmp_path, sandbox):
    edit = "echo 'X = {}' > m.py; env -u PYTHONDONTWRITEBYTECODE python -c 'import m; print(m.X)'".format
    said = shell(tmp_path, sandbox, f"{edit(1)}; {edit(2)}", edit(3), "ls __pycache__")
    assert said[:2] == ["1\n2\n", "3\n"] and said[2].startswith("m.cpython")


def test_waits_with_a_deadline_take_their_time(tmp_path, sandbox):
    source = """
        import _multiprocessing, multiprocessing, threading
        lock, began, wall = multiprocessing.Semaphore(0), time.monotonic(), time.time()
        lock.acquire(timeout=0.1), threading.Event().wait(0.1), time.sleep(0.1)
        answer(str(min(time.monotonic() - began, time.time() - wall) >= 0.29))
    """
    assert (
        play(make_system(tmp_path, source), sandbox, tape=Tape(rules=ReplayRules(version=2, started=LONG_AGO))).answer
        == "True"
    )


def test_folders_are_listed_by_name_and_random_bytes_repeat(tmp_path, sandbox):
    draw = "python -I -c 'import os; print(os.urandom(8).hex())'"
    script = ["mkdir d; cd d; touch q b z a m; find . -type f", f"{draw}; {draw}"]
    listed, drawn = shell(tmp_path, sandbox, *script)
    assert listed.split() == ["./a", "./b", "./m", "./q", "./z"]
    assert len(set(drawn.split())) == 2 and shell(tmp_path, sandbox, *script)[1] == drawn


@pytest.mark.parametrize(("rules", "expected"), [(None, "600 644 755 444"), (ReplayRules(), "755 755 755 755")])
def test_attachments_keep_the_modes_that_their_episode_recorded(tmp_path, sandbox, rules, expected):
    files = []
    for name, mode in zip("abcd", (0o600, 0o644, 0o755, 0o444), strict=True):
        (tmp_path / name).write_text(name)
        (tmp_path / name).chmod(mode)
        files.append(Attachment.of(tmp_path / name, name))
    system, problem = shell_agent(tmp_path / "system"), Problem(question="?", files=files)
    episode = play(system, sandbox, in_turn(["stat -c %a a b c d"]), Tape(rules=rules), problem)
    assert outputs(episode)[0].split() == expected.split()
    (tmp_path / "a").chmod(0o664)
    replay(system, problem, episode, sandbox)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("=========== 3 passed in 0.12s ===========", "========== 3 passed in 61.20s (0:01:01) =========="),
        ("Ran 4 tests in 0.003s", "Ran 4 tests in 1.250s"),
        ("ok\\n0.31s call test_a (12 ms)", "ok\\n0.02s call test_a (3 ms)"),
        ("real\t0m0.004s", "real\t1m2.100s"),
        ("<Cart object at 0x7f3b0482ae10>", "<Cart object at 0x7fe21e38da40>"),
        ("<Mock id='140231908823056'>", "<Mock id='139872011223344'>"),
        ("PID: 41, line 1:   57 Killed", "PID: 1042, line 1:   1057 Killed"),
        (
            "root     1 13.0  0.0 469584 21104 ?   Ssl  2026  0:00 init",
            "root  12  9.0  0.1 4695 212 ?  R 11:02  0:01 init",
        ),
        ("root     1     0  3 11:02 ?   00:00:00 init", "root    12     1 40 Dec29 ?   00:00:01 init"),
        ("/tmp/tmpa1_b2c3d/x /tmp/tmp.AbCdEf0123", "/tmp/tmpzzzzzzz0/x /tmp/tmp.0123456789"),
        ("Linux 6.8.0-45-generic #45-Ubuntu SMP x86_64\n", "Linux 5.15.1 #1 SMP Fri Aug 30 x86_64\n"),
        ("2026-01-01 12:00:01,345 INFO", "2026-01-01 12:00:02,001 INFO"),
    ],
)
def test_the_usual_noise_is_ignored_but_not_in_format_1(one, other):
    today, then = ReplayRules(version=2).masking([]), ReplayRules().masking([])
    assert today(one) == today(other) and then(one) != then(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [("3 passed in 0.1s", "2 passed in 0.1s"), ("x = 0.25", "x = 0.26"), ("0x1f", "0x2f"), ("at 12:30", "at 12:31")],
)
def test_results_are_not_noise(one, other):
    assert ReplayRules(version=2).masking([])(one) != ReplayRules(version=2).masking([])(other)
