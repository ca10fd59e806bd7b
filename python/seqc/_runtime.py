"""The runtime's shared library, and its errors as exceptions."""

import ctypes
import functools
from pathlib import Path

from seqc import errors

PACKAGE = Path(__file__).parent


@functools.cache
def library() -> ctypes.CDLL:
    """Calls into it release the interpreter's lock. Only what an emulated GPU's kernels call is global."""
    ctypes.CDLL(str(PACKAGE / "libseq-emulator.so"), mode=ctypes.RTLD_GLOBAL)
    return ctypes.CDLL(str(PACKAGE / "libseq.so"))


# By SeqStatus.
_EXCEPTIONS: dict[int, type[errors.Error]] = {
    2: errors.FileError,
    6: errors.RunError,
    7: errors.RunError,
    8: errors.OutOfMemoryError,
    9: errors.RunError,
}


class Failure(ctypes.Structure):
    """SeqError, of runtime/common/error.h."""

    _fields_ = (("status", ctypes.c_int), ("place", ctypes.c_char * 1024), ("message", ctypes.c_char * 2048))

    def exception(self) -> errors.Error:
        text = b": ".join(part for part in (self.place, self.message) if part)
        return _EXCEPTIONS.get(self.status, errors.DataError)(text.decode(errors="replace"))
