"""What Seq raises. Each message is the one that the command line would print."""


class Error(Exception):
    """The compiler or the runtime has refused something."""


class ProgramError(Error, ValueError):
    """A program does not compile."""


class DataError(Error, ValueError):
    """Data, weights or a setting cannot be used."""


class FileError(Error, OSError):
    """A file cannot be read or written."""


class RunError(Error, RuntimeError):
    """The numbers have overflowed, or a GPU has failed."""


class OutOfMemoryError(Error, MemoryError):
    """A batch or a model is too large."""


class UnknownNameError(Error, KeyError):
    """A model has no weight or port of that name."""

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would quote it


class DataWarning(UserWarning):
    """Data was read, or a setting taken, in a way that may surprise."""
