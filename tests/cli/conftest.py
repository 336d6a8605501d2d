from tests.support.commands import tensorwood  # noqa: F401 (a fixture)
