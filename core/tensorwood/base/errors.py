"""The errors that users see. Each message gives the cause and, where there is one, the remedy."""


class TensorwoodError(Exception):
    """A refusal, worded for the user. The command line prints it and exits with 2."""


class ModelError(TensorwoodError):
    """The model file is malformed, unsupported, or past a limit."""


class ConsentError(ModelError):
    """The file is a pickle, which can run code, and the user has not agreed to open it."""


class PreprocessingError(ModelError):
    """A pipeline has a step that cannot be converted. The trees behind it may still open."""


class DataError(TensorwoodError):
    """The table cannot be read, or does not fit the model."""


class DeviceError(TensorwoodError):
    """A GPU is absent, or failed. The same work may succeed on the CPU."""


class ChildError(TensorwoodError):
    """A child process crashed or ran out of time."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""
