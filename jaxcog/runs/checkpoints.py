"""A checkpoint holds the seeds that train together, and goes once they are stored.

Any part of a cohort can go on from the cohort's checkpoint.
"""

import contextlib
import hashlib
import json
import shutil
from collections.abc import Mapping
from pathlib import Path

from jaxcog.engine.hardware.devices import is_first_host, wait_for_hosts
from jaxcog.engine.train.snapshot import Snapshot, of_replicas
from jaxcog.exceptions import warn
from jaxcog.runs import migrate
from jaxcog.runs.arrays import load_arrays, load_last_step, save_step, saved_steps
from jaxcog.runs.folder import Damaged, read_json, set_aside, write_json


class Checkpoints:
    def __init__(self, root: Path, members: list[str]) -> None:
        self.root, self.members = root, members
        self.path = root / hashlib.sha256(json.dumps(members).encode()).hexdigest()[:12]

    @classmethod
    def latest_in(cls, root: Path) -> dict[str, "Checkpoints"]:
        """Return each begun job's checkpoint. A part of a cohort was saved after the whole was."""
        found = [cls._named_in(path) for path in _cohort_files(root)]
        found.sort(key=lambda saved: -len(saved.members))
        return {name: saved for saved in found if saved._is_saved() for name in saved.members}

    @classmethod
    def set_aside_damaged(cls, root: Path, members: Mapping[str, int]) -> None:
        """Move damaged checkpoints away. Their seeds go on from earlier ones, or begin again.

        `members` has each job's count of replicas. Other jobs' checkpoints are left alone.
        """
        for path in _cohort_files(root):
            while path.exists():
                try:
                    saved = cls._named_in(path)
                    if saved._is_saved() and (known := members.keys() & saved.members):
                        saved._load(saved.members, members[min(known)])
                    break
                except Damaged as error:
                    is_whole = error.path == path or len(steps := saved_steps(path.parent)) < 2
                    moved = set_aside(
                        path.parent if is_whole else steps[-1], root.parent, "checkpoint"
                    )
                    start = "the start" if is_whole else "the checkpoint before"
                    warn(f"{error.fault} Its seeds are trained from {start}.{moved}")

    @staticmethod
    def remove_all(root: Path) -> None:
        """Remove every cohort's folder, and then `root` unless the user has put something there."""
        for path in root.glob("[0-9a-f]" * 12):
            shutil.rmtree(path, ignore_errors=True)
        with contextlib.suppress(OSError):
            root.rmdir()

    def last_state(self, members: int, terms: tuple[str, ...]) -> Snapshot | None:
        """Return these jobs' saved state, which may lie in the checkpoint of a larger cohort."""
        if not (latest := self.latest_in(self.root).get(self.members[0])):
            return None
        return latest._load(self.members, members, terms)

    def save(self, steps: int, arrays: Snapshot) -> None:
        if is_first_host():
            write_json(self.path / "cohort.json", self.members)
            save_step(self.path, steps, arrays)
        wait_for_hosts()

    def remove(self) -> None:
        if self.path.exists():
            (self.path / "cohort.json").unlink(missing_ok=True)  # so that the rest is never read
            shutil.rmtree(self.path)

    @classmethod
    def _named_in(cls, file: Path) -> "Checkpoints":
        if (saved := cls(file.parents[1], read_json(file))).path != file.parent:
            raise Damaged(file, "it names other seeds than its folder's")
        return saved

    def _is_saved(self) -> bool:
        return bool(saved_steps(self.path) or migrate.checkpoint_parts(self.path))

    def _load(self, names: list[str], members: int, terms: tuple[str, ...] = ()) -> Snapshot:
        if saved_steps(self.path):
            arrays = load_last_step(self.path)
        else:
            parts = list(map(load_arrays, migrate.checkpoint_parts(self.path)))
            arrays = migrate.checkpoint(parts, terms)
        if len(arrays["stopped"]) != len(self.members) * members:
            raise Damaged(self.path, "some of its seeds are not there")
        jobs = map(self.members.index, names)
        return of_replicas(arrays, [job * members + i for job in jobs for i in range(members)])


def _cohort_files(root: Path) -> list[Path]:
    """List the files that name each cohort. `glob` would pass over a folder that it cannot read."""
    folders = [path for path in root.iterdir() if path.is_dir()] if root.exists() else []
    return sorted(path for own in folders for path in own.iterdir() if path.name == "cohort.json")
