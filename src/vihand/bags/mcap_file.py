"""One MCAP file, whole or cut off.

The libraries read a cut-off file only from end to end, in file order. This walks the record headers
instead, so any file is read in time order and chunks of other topics are never unpacked.
"""

import logging
import struct
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from operator import itemgetter
from pathlib import Path
from typing import BinaryIO

import lz4.frame
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Attachment, Channel, Chunk, Header, Metadata, Schema
from mcap.writer import MCAP0_MAGIC, CompressionType, Writer

from vihand.bags.metadata import DETAILS_RECORD, FileSpan
from vihand.bags.records import MAX_RECORD_BYTES, RawMessage, Topic, in_log_order
from vihand.errors import InputError

_RECORD = struct.Struct("<BQ")  # Opcode, length
_MESSAGE = struct.Struct("<HIQQ")  # Channel, sequence, log time, publish time
_CHUNK_TIMES = struct.Struct("<QQ")
_MESSAGE_INDEX = struct.Struct("<HI")  # Channel, and bytes of entries at 16 a message
_FOOTER_BYTES = 20 + len(MCAP0_MAGIC)
_LOOSE_BLOCK_BYTES = 4 * 2**20
_DAMAGE = (McapError, ValueError, OverflowError, RuntimeError, struct.error, zstandard.ZstdError)

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class _Block:
    """A chunk, or a run of messages outside any chunk."""

    offset: int
    size: int
    is_chunk: bool
    start_ns: int
    end_ns: int
    counts: dict[int, int]  # Messages by channel; empty until they are known


class McapFile:
    storage = "mcap"

    def __init__(self, path: Path) -> None:
        self.path = path
        self.complete = False
        self.span = FileSpan(path.name)
        self._profile = "ros2"
        self._attachment_offsets: list[int] = []
        self._schemas: dict[int, Schema] = {}
        self._channels: dict[int, Channel] = {}
        self._metadata: list[Metadata] = []
        self._blocks: list[_Block] = []
        with path.open("rb") as file:
            if not MCAP0_MAGIC.startswith(file.read(len(MCAP0_MAGIC))):
                raise InputError(f"{path} is no MCAP file. Give a rosbag2 folder or file.")
            self._scan(file)
            counts = self._count(file)
        self.topics = [
            Topic(
                channel.topic,
                self._schemas[channel.schema_id].name if channel.schema_id in self._schemas else "",
                channel.metadata.get("offered_qos_profiles", ""),
                counts[channel.id],
                channel.message_encoding,
                channel.metadata.get("topic_type_hash", ""),
            )
            for channel in self._channels.values()
        ]
        self.details = next((m.metadata for m in self._metadata if m.name == DETAILS_RECORD), {})

    def messages(self, topics: Collection[str]) -> Iterator[RawMessage]:
        wanted = {id for id, channel in self._channels.items() if channel.topic in topics}
        for channel_id, log_ns, data, _, _ in self._entries(wanted):
            yield RawMessage(self._channels[channel_id].topic, log_ns, data)

    def copy_readable(self, target: Path) -> None:
        """Write everything that can be read as a complete, indexed file."""
        with target.open("wb") as stream:
            writer = Writer(stream, compression=self._compression())
            writer.start(self._profile)
            for record in self._metadata:
                writer.add_metadata(record.name, record.metadata)
            schema_ids = {
                id: writer.register_schema(schema.name, schema.encoding, schema.data)
                for id, schema in self._schemas.items()
            }
            channel_ids = {
                id: writer.register_channel(
                    c.topic, c.message_encoding, schema_ids.get(c.schema_id, 0), c.metadata
                )
                for id, c in self._channels.items()
            }
            for channel_id, *fields in self._entries(channel_ids):
                writer.add_message(channel_ids[channel_id], *fields)
            for a in self._attachments():
                writer.add_attachment(a.create_time, a.log_time, a.name, a.media_type, a.data)
            writer.finish()

    def _compression(self) -> CompressionType:
        """For a copy. Packing takes most of its time, so an unpacked file stays so."""
        chunk = next((block for block in self._blocks if block.is_chunk), None)
        with self.path.open("rb") as file, suppress(*_DAMAGE):
            if chunk and Chunk.read(_body_at(file, chunk.offset)).compression:
                return CompressionType.ZSTD
        return CompressionType.NONE

    def _attachments(self) -> Iterator[Attachment]:
        with self.path.open("rb") as file:
            for offset in self._attachment_offsets:
                with suppress(*_DAMAGE):
                    yield Attachment.read(_body_at(file, offset))

    def _scan(self, file: BinaryIO) -> None:
        """Note every whole record. A power cut can leave zeros, which are no opcode."""
        file_size, offset = self.path.stat().st_size, len(MCAP0_MAGIC)
        while offset + _RECORD.size <= file_size:
            file.seek(offset)
            opcode, length = _RECORD.unpack(file.read(_RECORD.size))
            size = _RECORD.size + length
            if opcode == 0 or offset + size > file_size:
                return
            if opcode == Opcode.FOOTER:
                self.complete = file.read(_FOOTER_BYTES)[length:] == MCAP0_MAGIC
                return
            try:
                self._note_record(file, opcode, offset, size)
            except _DAMAGE:
                return
            offset += size

    def _note_record(self, file: BinaryIO, opcode: int, offset: int, size: int) -> None:
        last = self._blocks[-1] if self._blocks else None
        if opcode == Opcode.CHUNK:
            start_ns, end_ns = _CHUNK_TIMES.unpack(file.read(_CHUNK_TIMES.size))
            self._blocks.append(_Block(offset, size, True, start_ns, end_ns, {}))
        elif opcode == Opcode.MESSAGE_INDEX and last is not None:
            channel_id, entry_bytes = _MESSAGE_INDEX.unpack(file.read(_MESSAGE_INDEX.size))
            last.counts[channel_id] = entry_bytes // 16
        elif opcode == Opcode.MESSAGE:
            channel_id, _, log_ns, _ = _MESSAGE.unpack(file.read(_MESSAGE.size))
            if last is None or last.is_chunk or offset - last.offset > _LOOSE_BLOCK_BYTES:
                self._blocks.append(last := _Block(offset, 0, False, log_ns, log_ns, {}))
            last.size = offset + size - last.offset
            last.start_ns, last.end_ns = min(last.start_ns, log_ns), max(last.end_ns, log_ns)
            last.counts[channel_id] = last.counts.get(channel_id, 0) + 1
        elif opcode == Opcode.ATTACHMENT:
            self._attachment_offsets.append(offset)
        elif opcode in (Opcode.HEADER, Opcode.SCHEMA, Opcode.CHANNEL, Opcode.METADATA):
            self._note_definition(opcode, _body_at(file, offset))

    def _note_definition(self, opcode: int, stream: ReadDataStream) -> None:
        if opcode == Opcode.HEADER:
            self._profile = Header.read(stream).profile
        elif opcode == Opcode.SCHEMA:
            schema = Schema.read(stream)
            self._schemas[schema.id] = schema
        elif opcode == Opcode.CHANNEL:
            channel = Channel.read(stream)
            self._channels[channel.id] = channel
        elif opcode == Opcode.METADATA:
            self._metadata.append(Metadata.read(stream))

    def _count(self, file: BinaryIO) -> Counter[int]:
        """Unpack only the chunks that the indexes leave in doubt, as the last of a cut file."""
        counts: Counter[int] = Counter()
        unread: list[_Block] = []
        for block in self._blocks:
            if not block.counts or (block is self._blocks[-1] and not self.complete):
                block.counts = Counter(entry[0] for entry in self._unpack(file, block))
            else:
                unread.append(block)
            # With no summary, a channel and its schema may be defined in any chunk up to here.
            while unread and not all(map(self._is_defined, block.counts)):
                self._unpack(file, unread.pop(), ())
            block.counts = {id: n for id, n in block.counts.items() if n and id in self._channels}
            counts.update(block.counts)
            if block.counts:
                self.span.include(block.start_ns, block.end_ns, sum(block.counts.values()))
        return counts

    def _is_defined(self, channel_id: int) -> bool:
        channel = self._channels.get(channel_id)
        return channel is not None and (not channel.schema_id or channel.schema_id in self._schemas)

    def _entries(self, channel_ids: Collection[int]) -> Iterator[tuple]:
        def entries_of(block: _Block) -> Iterator[tuple]:
            yield from sorted(self._unpack(file, block, channel_ids), key=itemgetter(1))

        with self.path.open("rb") as file:
            yield from in_log_order(
                (block.start_ns, entries_of(block))
                for block in self._blocks
                if not block.counts.keys().isdisjoint(channel_ids)
            )

    def _unpack(
        self, file: BinaryIO, block: _Block, channel_ids: Collection[int] | None = None
    ) -> list[tuple]:
        """Channel, log time, data, publish time and sequence of the block's messages."""
        entries, offset = [], 0
        try:
            records = memoryview(_read_block(file, block))
            while offset < len(records):
                opcode, length = _RECORD.unpack_from(records, offset)
                offset += _RECORD.size + length
                body = records[offset - length : offset]
                if opcode == Opcode.MESSAGE:
                    channel_id, sequence, log_ns, publish_ns = _MESSAGE.unpack_from(body)
                    if channel_ids is None or channel_id in channel_ids:
                        data = bytes(body[_MESSAGE.size :])
                        entries.append((channel_id, log_ns, data, publish_ns, sequence))
                elif opcode in (Opcode.SCHEMA, Opcode.CHANNEL):
                    self._note_definition(opcode, ReadDataStream(BytesIO(body)))
        except _DAMAGE as error:
            logger.warning(
                "%s is damaged at byte %d (%s); %.2f s of it are left out.",
                *(self.path, block.offset, error, (block.end_ns - block.start_ns) / 1e9),
            )
        return entries


def _within_limit(size: int) -> int:
    if size > MAX_RECORD_BYTES:
        raise ValueError(f"a record is over {MAX_RECORD_BYTES} bytes")
    return size


def _body_at(file: BinaryIO, offset: int) -> ReadDataStream:
    """In memory, so that no wrong length inside the record reads past it."""
    file.seek(offset)
    _, length = _RECORD.unpack(file.read(_RECORD.size))
    return ReadDataStream(BytesIO(file.read(_within_limit(length))))


def _read_block(file: BinaryIO, block: _Block) -> bytes:
    if not block.is_chunk:
        file.seek(block.offset)
        return file.read(_within_limit(block.size))
    chunk = Chunk.read(_body_at(file, block.offset))
    size = _within_limit(chunk.uncompressed_size)
    records = chunk.data
    if chunk.compression == "zstd":
        reader = zstandard.ZstdDecompressor().stream_reader(records, read_across_frames=True)
        records = reader.read(size)
    elif chunk.compression == "lz4":
        records = lz4.frame.LZ4FrameDecompressor().decompress(records, size)
    elif chunk.compression:
        raise ValueError(f"its compression, {chunk.compression[:20]!r}, is neither zstd nor lz4")
    if len(records) != size:
        raise ValueError("a chunk has another size than it states")
    if chunk.uncompressed_crc and zlib.crc32(records) != chunk.uncompressed_crc:
        raise ValueError("a checksum differs")
    return records
