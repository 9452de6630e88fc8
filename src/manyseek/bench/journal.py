"""A study's finished trials on disk, a line each, so that it can resume."""

from contextlib import suppress
from pathlib import Path

import msgspec

from manyseek.bench.trial import Outcome
from manyseek.errors import InputError
from manyseek.runs.folder import claim_folder

STUDY_VERSION = 1
JOURNAL_FILE = "trials.jsonl"


class _Header(msgspec.Struct):
    version: int
    suite: str
    fingerprint: str


class Entry(msgspec.Struct):
    key: str  # a digest of the trial; the next three are there for people who read the file
    scenario: str
    policy: str
    seed: int
    outcome: Outcome


class Journal:
    """`folder` is empty, or holds a study of this same suite and code."""

    def __init__(self, folder: Path, suite: str, fingerprint: str) -> None:
        self._path = folder / JOURNAL_FILE
        header = _Header(STUDY_VERSION, suite, fingerprint)
        self.outcomes: dict[str, Outcome] = {}
        if not self._path.is_file():
            claim_folder(folder)
            self._path.write_bytes(msgspec.json.encode(header))
        first, *lines = self._path.read_bytes().split(b"\n")
        self._check(first, header)
        for line in lines:
            with suppress(msgspec.DecodeError):  # cut short by a kill or a full disk: that trial runs again
                entry = msgspec.json.decode(line, type=Entry)
                self.outcomes[entry.key] = entry.outcome

    def add(self, entry: Entry) -> None:
        # The line break comes first, so that an entry never runs on from a broken one.
        with self._path.open("ab") as file:
            file.write(b"\n" + msgspec.json.encode(entry))

    def _check(self, line: bytes, wanted: _Header) -> None:
        try:
            held = msgspec.json.decode(line, type=_Header)
        except msgspec.DecodeError:
            raise InputError(f"{self._path} is not the record of a study. Name another folder.") from None
        if held.version != wanted.version:
            cause = f"has version {held.version}, and this manyseek reads version {wanted.version}"
        elif held.suite != wanted.suite:
            cause = f"holds a study of {held.suite}"
        elif held.fingerprint != wanted.fingerprint:
            cause = "was made with other mission settings or other manyseek code"
        else:
            return
        raise InputError(f"{self._path} {cause}. Name another folder.")
