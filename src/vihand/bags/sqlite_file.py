"""One sqlite3 file of a bag, whole or cut off."""

import logging
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path

from vihand.bags.metadata import FileSpan
from vihand.bags.records import RawMessage, Topic
from vihand.errors import InputError

logger = logging.getLogger(__name__)

_ROWS = "SELECT id, topic_id, timestamp FROM messages ORDER BY id"
_DATA = "SELECT data FROM messages WHERE id = ? AND typeof(data) = 'blob'"
_MESSAGE_TABLE = """
    CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id INTEGER NOT NULL,
        timestamp INTEGER NOT NULL, data BLOB NOT NULL);
    CREATE INDEX timestamp_idx ON messages (timestamp ASC);
"""
# rosbag2's other tables, each with its key first. Older releases lack some, or their last columns.
_OTHER_TABLES = {
    "topics": "id name type serialization_format offered_qos_profiles type_description_hash",
    "schema": "schema_version ros_distro",
    "metadata": "id metadata_version metadata",
    "message_definitions": "id topic_type encoding encoded_message_definition "
    "type_description_hash",
}


class SqliteFile:
    storage = "sqlite3"

    def __init__(self, path: Path) -> None:
        self.path = path
        self.span = FileSpan(path.name)
        self.details: dict[str, str] = {}
        self._topics: dict[int, Topic] = {}
        try:
            with closing(self._connect()) as database:
                self._read_topics(database)
                self.complete = self._count(database) and self._has_every_page(database)
        except (sqlite3.Error, IndexError, UnicodeError) as error:
            raise InputError(f"{path} is no readable rosbag2 database: {error}.") from None
        self.topics = list(self._topics.values())

    def messages(self, topics: Collection[str]) -> Iterator[RawMessage]:
        names = {id: topic.name for id, topic in self._topics.items() if topic.name in topics}
        if not (names and self.span.count):
            return
        with closing(self._connect()) as database:
            # The index may reach past a cut. Sorting without the data keeps memory flat.
            order = f"SELECT * FROM ({_ROWS} LIMIT ?) ORDER BY timestamp, id"
            for id, topic_id, log_ns in database.execute(order, (self.span.count,)):
                if topic_id not in names:
                    continue
                try:
                    row = database.execute(_DATA, (id,))
                    yield RawMessage(names[topic_id], log_ns, row.fetchall()[0][0])
                except (sqlite3.DatabaseError, IndexError):
                    logger.warning("%s is damaged; message %d is left out.", self.path, id)

    def copy_readable(self, target: Path) -> None:
        """Write everything that can be read as a complete database."""
        ids = {topic.name: id for id, topic in self._topics.items()}
        try:
            with closing(sqlite3.connect(target)) as database, database:
                database.executescript(_MESSAGE_TABLE)
                with closing(self._connect()) as source:
                    for table in _OTHER_TABLES:
                        _copy_table(source, database, table)
                database.executemany(
                    "INSERT INTO messages VALUES (NULL, ?, ?, ?)",
                    ((ids[topic], log_ns, data) for topic, log_ns, data in self.messages(ids)),
                )
        except sqlite3.Error as error:
            raise OSError(str(error)) from None

    def _connect(self) -> sqlite3.Connection:
        has_log = self.path.with_name(f"{self.path.name}-wal").exists()  # Left by a killed recorder
        uri = f"{self.path.resolve().as_uri()}?{'mode=ro' if has_log else 'immutable=1'}"
        database = sqlite3.connect(uri, uri=True, check_same_thread=False)
        database.execute("PRAGMA writable_schema = ON")  # Opens a file shorter than it says it is.
        return database

    def _read_topics(self, database: sqlite3.Connection) -> None:
        rows = database.execute("SELECT * FROM topics")
        columns = [column[0] for column in rows.description]
        for row in rows:
            fields = dict(zip(columns, row))
            qos = fields.get("offered_qos_profiles") or ""
            type_hash = fields.get("type_description_hash") or ""
            if not all(isinstance(text, str) for text in (*row[1:4], qos, type_hash)):
                raise sqlite3.DatabaseError("its table of topics is damaged")
            self._topics[row[0]] = Topic(row[1], row[2], qos, 0, row[3], type_hash)

    def _count(self, database: sqlite3.Connection) -> bool:
        """Whether the messages can be read to their end."""
        try:
            for _, topic_id, log_ns in database.execute(_ROWS):
                if topic_id not in self._topics or not isinstance(log_ns, int):
                    return False
                self._topics[topic_id].count += 1
                self.span.include(log_ns, log_ns)
        except sqlite3.DatabaseError:
            return False
        return True

    def _has_every_page(self, database: sqlite3.Connection) -> bool:
        with self.path.open("rb") as file:
            page_count = int.from_bytes(file.read(32)[28:], "big")  # As the file's header has it
        page_bytes = database.execute("PRAGMA page_size").fetchone()[0]
        return page_count * page_bytes <= self.path.stat().st_size


def _copy_table(source: sqlite3.Connection, target: sqlite3.Connection, table: str) -> None:
    """The rows before any damage, and the columns that this release of rosbag2 wrote."""
    present = [row[1] for row in source.execute(f"PRAGMA table_info({table})")]
    if not (columns := [name for name in _OTHER_TABLES[table].split() if name in present]):
        return
    rows = []
    with suppress(sqlite3.DatabaseError):
        for row in source.execute(f"SELECT {', '.join(columns)} FROM {table}"):
            rows.append(row)
    target.execute(
        f"CREATE TABLE {table}({columns[0]} INTEGER PRIMARY KEY, {', '.join(columns[1:])})"
    )
    target.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})", rows)
