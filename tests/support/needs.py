"""Things outside Python that some tests need."""

import os

import pytest


def lacking(reason):
    """Skip the test; under CI, which installs everything, fail it."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
