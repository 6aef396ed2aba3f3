"""Reads a file that might be of any size."""

import errno
import os
from pathlib import Path


def read_bounded(path: Path, most_mib: int) -> bytes:
    """A larger one raises `OSError`, so that it is worded like any other that cannot be read."""
    limit = most_mib << 20
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size  # 0 for a pipe or a device.
        data = b"" if size > limit else file.read((size or limit) + 1)
    if max(size, len(data)) > limit:
        raise OSError(errno.EFBIG, f"{path.name} is larger than {most_mib} MiB", os.fspath(path))
    return data
