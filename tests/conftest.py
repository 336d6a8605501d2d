import os

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# Test workers already fill the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True, scope="session")
def _log_elsewhere(tmp_path_factory):
    """Keeps the programs under test out of the developer's own log."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="session")
def qapp_cls():
    """For pytest-qt, whichever test is the first to need an application."""
    from tensorwood_gui.application import Application

    return Application
