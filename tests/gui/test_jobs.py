import threading
import time

from tensorwood.base.errors import TensorwoodError


def endless(progress):
    while True:
        progress(0.5, "Waiting")
        time.sleep(0.005)


def test_work_runs_off_the_ui_thread_and_its_result_arrives_on_it(qtbot, jobs):
    seen = []
    jobs.start(
        "a",
        "A",
        lambda _: threading.current_thread(),
        lambda ran: seen.extend([ran, threading.current_thread()]),
    )
    qtbot.waitUntil(lambda: jobs.idle)
    assert seen[0] is not threading.main_thread()
    assert seen[1] is threading.main_thread()


def test_only_the_newest_job_of_a_key_delivers(qtbot, jobs):
    seen = []
    for number in range(20):
        jobs.quietly("a", lambda _, number=number: number, seen.append)
    qtbot.waitUntil(lambda: jobs.idle)
    assert seen == [19]


def test_a_job_cancelled_after_its_work_ended_delivers_nothing(qtbot, jobs):
    seen, ended = [], threading.Event()
    jobs.start("a", "A", lambda _: ended.set(), seen.append)
    ended.wait()
    jobs.cancel("a")
    qtbot.waitUntil(lambda: jobs.idle)
    assert seen == []


def test_progress_shows_and_cancel_stops_the_work(qtbot, jobs):
    errors = []
    jobs.failed.connect(errors.append)
    jobs.start("a", "A", endless, print)
    jobs.quietly("b", lambda _: None, lambda _: None)
    qtbot.waitUntil(lambda: [(job.share, job.step) for job in jobs.shown] == [(0.5, "Waiting")])
    jobs.cancel("a")
    assert jobs.shown == []
    qtbot.waitUntil(lambda: jobs.idle)
    assert errors == []


def test_errors_go_to_one_place_unless_the_job_takes_them(qtbot, jobs):
    def refuse(_):
        raise TensorwoodError("No.")

    shared, own = [], []
    jobs.failed.connect(shared.append)
    jobs.quietly("a", refuse, print)
    jobs.quietly("b", refuse, print, own.append)
    qtbot.waitUntil(lambda: jobs.idle)
    assert [str(error) for error in shared] == [str(error) for error in own] == ["No."]
