"""Finding things in a download, however deep it was unpacked."""

import os
from collections import deque
from fnmatch import fnmatchcase
from pathlib import Path

from evbench.core.files import is_stray, natural_key

MAX_SUBFOLDERS = 200  # a folder with more holds a folder per sample or person, and no marker below it


def find_below(root: Path, name_or_glob: str) -> Path | None:
    """The shallowest file or folder of that name in any letter case, `root` itself included."""
    pattern = name_or_glob.lower()
    if fnmatchcase(root.name.lower(), pattern) and root.exists():
        return root
    queue, seen = deque([root]), set()
    while queue:
        folder = queue.popleft()
        try:
            status = folder.stat()
            if (status.st_dev, status.st_ino) in seen:  # a link back to a parent
                continue
            seen.add((status.st_dev, status.st_ino))
            with os.scandir(folder) as listing:
                entries = [entry for entry in listing if not is_stray(entry.name)]
        except OSError:
            continue
        if matches := [entry.name for entry in entries if fnmatchcase(entry.name.lower(), pattern)]:
            return folder / min(matches, key=natural_key)
        subfolders = [entry.name for entry in entries if entry.is_dir()]
        if len(subfolders) <= MAX_SUBFOLDERS:
            queue.extend(folder / name for name in sorted(subfolders, key=natural_key))
    return None
