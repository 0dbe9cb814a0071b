"""A model's file, which travels inside a pickle. Pickles name this module and its class."""

import os
import tempfile
import weakref
from pathlib import Path
from typing import Any

_DATA = "__FILE_RESOURCE_DATA__"


class FileResource:
    """The file that the user named, or else a temporary one that goes when this object does."""

    def __init__(self, filename: str | None = None, keep_tempfiles: bool = False) -> None:
        self.name, self.auto, self.keep_tempfiles = filename, filename is None, keep_tempfiles

    def ensure_name(self) -> str:
        """The file's path. A temporary file is made if there is none yet."""
        if self.name is None:
            descriptor, self.name = tempfile.mkstemp(".crfsuite", "model")
            os.close(descriptor)
            if not self.keep_tempfiles:
                weakref.finalize(self, _remove, self.name, os.getpid())
        return self.name

    def __getstate__(self) -> dict[str, Any]:
        if self.name is None or not os.path.exists(self.name):
            return vars(self)
        return vars(self) | {
            "name": None if self.auto else self.name,
            _DATA: Path(self.name).read_bytes(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        data = vars(self).pop(_DATA, None)
        if data is not None:
            # The file of that name may by now be another model, or on another machine.
            self.name, self.auto = None, True
            Path(self.ensure_name()).write_bytes(data)


def _remove(path: str, owner: int) -> None:
    """A forked process leaves its parent's file alone."""
    if os.getpid() == owner:
        Path(path).unlink(missing_ok=True)
