"""The answers in SQLite, beside the key of every study that they belong to."""

import json
import sqlite3
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from vocalflows_bench.survey.answers import ANSWERS_VERSION, COLUMNS, Answer
from vocalflows_bench.survey.study import Design
from vocalflows_data.errors import SetupError, VocalFlowsError

STORE = "answers.sqlite"
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS studies (hash TEXT PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS answers (
    study TEXT NOT NULL, participant TEXT NOT NULL, step INTEGER NOT NULL, question TEXT NOT NULL,
    clip TEXT, saved TEXT NOT NULL, heard TEXT, recognition INTEGER, melody INTEGER, beeps INTEGER,
    music TEXT, "group" INTEGER, PRIMARY KEY (study, participant, step)
);
PRAGMA user_version = {ANSWERS_VERSION};
COMMIT;
"""
_INSERT = f"INSERT OR IGNORE INTO answers VALUES ({', '.join(f':{name}' for name in COLUMNS)})"
_GROUPS = """
SELECT max("group") AS "group" FROM answers WHERE study = :study GROUP BY participant
HAVING (max(step) >= :last_step OR max(saved) >= :since) AND coalesce(max(beeps), :beeps) = :beeps
"""


class Store:
    """An answer is on the disk when `add` returns, and the first for a step is never replaced."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self._turn = threading.Lock()  # SQLite's own waiting polls, and starves some of many threads

    @contextmanager
    def _transaction(self, mode: str = "rw") -> Iterator[sqlite3.Connection]:
        try:
            with (
                self._turn,
                closing(sqlite3.connect(f"{self.path.as_uri()}?mode={mode}", uri=True)) as db,
                db,
            ):
                if db.execute("PRAGMA user_version").fetchone()[0] > ANSWERS_VERSION:
                    raise VocalFlowsError(f"A later release wrote {self.path.name}: upgrade VocalFlows.")
                db.row_factory = sqlite3.Row
                yield db
        except sqlite3.Error as error:
            raise SetupError(f"The survey's store cannot be used: {error}.") from error

    def register(self, design: Design) -> None:
        """Make the store if there is none, and keep the study's key in it."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._transaction("rwc") as db:
            db.executescript(_SCHEMA)
            db.execute(
                "INSERT OR IGNORE INTO studies VALUES (?, ?)", (design.hash, json.dumps(design.to_record()))
            )

    def designs(self) -> list[Design]:
        with self._transaction() as db:
            return [
                Design.from_record(json.loads(row["record"])) for row in db.execute("SELECT * FROM studies")
            ]

    def add(self, answers: Iterable[Answer]) -> None:
        with self._transaction() as db:
            db.executemany(_INSERT, (answer.to_record() for answer in answers))

    def answers(self, study: str, participant: str | None = None) -> list[Answer]:
        """By participant, then by step."""
        where, values = (
            ("", [study]) if participant is None else ("AND participant = ?", [study, participant])
        )
        with self._transaction() as db:
            rows = db.execute(
                f"SELECT * FROM answers WHERE study = ? {where} ORDER BY participant, step", values
            )
            return [Answer.from_record(row) for row in rows]

    def group_sizes(self, design: Design, last_step: int, since: str) -> Counter[int]:
        """Of those who may enter the figures: they failed no check, and finished or have answered `since`."""
        values = {"study": design.hash, "beeps": design.beeps, "last_step": last_step, "since": since}
        with self._transaction() as db:
            return Counter(row["group"] for row in db.execute(_GROUPS, values))
