import os
import time

import pytest

from tensorwood.base import limits
from tensorwood.base.child import Child, report, run_once
from tensorwood.base.errors import Cancelled, ChildError, ModelError


def test_results_errors_progress_and_kept_objects_cross_over():
    seen = []
    with Child("Helper") as child:
        assert child.call(os.getpid) != os.getpid()
        assert child.call(os.write, 1, b"noise") == 5
        child.call(report, 0.5, "half", progress=lambda *step: seen.append(step))
        with pytest.raises(ModelError, match="limit"):
            child.call(limits.DEPTH.check, 10**9)
        with pytest.raises(RuntimeError, match="ValueError"):
            child.call(int, "x")
        child.keep(list, [3, 1])
        assert child.invoke("index", 1) == 1
    assert (0.5, "half") in seen


def test_a_crash_and_a_hang_become_messages():
    with pytest.raises(ChildError, match="Helper crashed"):
        run_once("Helper", os.abort)
    with pytest.raises(ChildError, match="no answer"):
        run_once("Helper", time.sleep, 600, timeout=0.2)


def test_what_a_library_reads_from_standard_input_is_not_the_pipe_of_requests():
    assert run_once("Helper", os.read, 0, 1, timeout=60) == b""


def test_cancelling_kills_the_process():
    def cancel(share, step):
        raise Cancelled

    child = Child("Helper")
    with pytest.raises(Cancelled):
        child.call(time.sleep, 600, progress=cancel)
    assert not child.alive
