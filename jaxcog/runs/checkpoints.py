"""A checkpoint holds the seeds that train together, and goes once they are stored.

Each host writes its own replicas. Any part of a cohort can go on from the cohort's checkpoint.
"""

import contextlib
import hashlib
import json
import shutil
from collections.abc import Mapping
from pathlib import Path

import jax

from jaxcog.engine.hardware.devices import any_host, is_first_host, wait_for_hosts
from jaxcog.engine.train.snapshot import Snapshot, of_replicas
from jaxcog.exceptions import warn
from jaxcog.files import atomic_write, partial_of, sync
from jaxcog.runs import migrate
from jaxcog.runs.arrays import load_arrays, save_arrays
from jaxcog.runs.folder import Damaged, read_json, write_json


class Checkpoints:
    def __init__(self, root: Path, members: list[str]) -> None:
        self.root, self.members = root, members
        self.path = root / hashlib.sha256(json.dumps(members).encode()).hexdigest()[:12]

    @classmethod
    def latest_in(cls, root: Path) -> dict[str, "Checkpoints"]:
        """Return each begun job's checkpoint. A part of a cohort was saved after the whole was."""
        found = [cls(root, read_json(path)) for path in sorted(root.glob("*/cohort.json"))]
        found.sort(key=lambda saved: -len(saved.members))
        return {name: saved for saved in found if saved._saved() for name in saved.members}

    @classmethod
    def drop_damaged(cls, root: Path, members: Mapping[str, int]) -> None:
        """Remove the checkpoints that cannot be read, so that their seeds begin again.

        `members` has each job's count of replicas. Other jobs' checkpoints are left alone.
        """
        for path in sorted(root.glob("*/cohort.json")):
            try:
                saved = cls(root, read_json(path))
                if saved._saved() and (known := members.keys() & saved.members):
                    saved._load(saved.members, members[min(known)])
            except Damaged as error:
                warn(f"{error.fault} Its seeds are trained from the start.")
                shutil.rmtree(path.parent)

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

    def remove(self) -> None:
        if self.path.exists():
            (self.path / "cohort.json").unlink(missing_ok=True)
            for path in self._saved():  # renamed first, so that none is ever seen half removed
                path.rename(path.with_name(f".{path.name}"))
            shutil.rmtree(self.path)

    def _saved(self) -> list[Path]:
        return sorted(self.path.glob("step-*"))

    def _load(self, names: list[str], members: int, terms: tuple[str, ...] = ()) -> Snapshot:
        folder = self._saved()[-1]
        files = sorted(folder.glob("state*"))
        parts = [migrate.checkpoint_part(load_arrays(path), terms) for path in files]
        jobs = map(self.members.index, names)
        if sum(len(part["replicas"]) for part in parts) != len(self.members) * members:
            raise Damaged(folder, "a host's part is not there")
        places = [job * members + member for job in jobs for member in range(members)]
        return of_replicas(parts, places)

    def save(self, steps: int, arrays: Snapshot) -> None:
        older, path = self._saved(), self.path / f"step-{steps:012}"
        if any_host(path in older):
            return
        with contextlib.ExitStack() as stack:
            if is_first_host():
                write_json(self.path / "cohort.json", self.members)
                stack.enter_context(atomic_write(path)).mkdir()
            wait_for_hosts()
            if len(arrays["replicas"]):
                save_arrays(file := partial_of(path) / f"state-{jax.process_index()}.npz", arrays)
                sync(file)  # only its own host can
            wait_for_hosts()
        for path in older if is_first_host() else ():
            shutil.rmtree(path)
