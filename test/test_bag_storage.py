import shutil
import tracemalloc

import pytest
import yaml
import zstandard
from bag_samples import MS, frame, imu
from mcap.reader import make_reader
from mcap.writer import CompressionType, IndexType, Writer
from rosbags.rosbag2 import Reader, StoragePlugin
from rosbags.rosbag2 import Writer as OtherWriter
from rosbags.rosbag2.metadata import parse_qos

from vihand.bags import messages, writer
from vihand.bags.mcap_file import McapFile
from vihand.bags.metadata import offered_qos
from vihand.bags.records import typestore
from vihand.bags.repair import repair
from vihand.bags.storage import BagStorage
from vihand.bags.writer import BagWriter
from vihand.errors import InputError, VihandError

FOREIGN = [
    "ait_images", "evo_tf", "plotjuggler_imu", "rosbag2_split_mcap", "rosbag2_split_sqlite3",
    "rosbag2_talker_mcap", "rosbag2_talker_sqlite3", "rosbag2_zstd_file", "rosbag2_zstd_message",
]  # fmt: skip


def write_take(path, seconds=3):
    with BagWriter(path, details={"subject": "Zoë: <1>"}) as bag:
        for time_ms in range(0, seconds * 1000, 50):
            bag.add_frame(frame(time_ms))
            bag.add_imu("right", imu(time_ms))
    return path


def ours(path):
    with BagStorage(path) as bag:
        return list(bag.messages())


def theirs(path):
    with Reader(path) as bag:
        return [(link.topic, log_ns, bytes(data)) for link, log_ns, data in bag.messages()]


def writable_copy(source, target):
    shutil.copytree(source, target, copy_function=shutil.copyfile).chmod(0o755)
    return target


@pytest.mark.parametrize("name", FOREIGN)
def test_bags_of_other_tools_give_every_message_in_time_order(data, name, tmp_path):
    path = data / "ros2_bags" / name
    stated = yaml.safe_load((path / "metadata.yaml").read_text())["rosbag2_bagfile_information"]
    found = ours(path)
    assert len(found) == stated["message_count"]
    assert [m.log_ns for m in found] == sorted(m.log_ns for m in found)
    assert all(m.data.startswith(b"\0\1") for m in found)

    bare = writable_copy(path, tmp_path / "bag")
    (bare / "metadata.yaml").unlink()
    assert ours(bare) == found
    assert repair(bare).changed
    assert sorted(theirs(bare)) == sorted(found)


def test_a_split_bag_is_valid_for_other_readers(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "FILE_BYTES", 50_000)
    path = write_take(tmp_path / "été 1", seconds=4)
    assert len(list(path.glob("*.mcap"))) > 10
    assert len(ours(path)) == 320 and sorted(ours(path)) == sorted(theirs(path))
    with (path / "été 1_1.mcap").open("rb") as file:
        assert list(make_reader(file, validate_crcs=True).iter_messages())
    assert BagStorage(path / "été 1_3.mcap").details["subject"] == "Zoë: <1>"
    assert not repair(path).changed


@pytest.mark.parametrize(
    "options",
    [{"use_chunking": False}, {"index_types": IndexType.NONE, "repeat_channels": False},
     {"compression": CompressionType.LZ4}],
)  # fmt: skip
def test_any_mcap_layout_written_topic_by_topic_is_read_in_time_order(tmp_path, options):
    with (tmp_path / "bare.mcap").open("wb") as file:
        mcap = Writer(file, chunk_size=200, **options)
        mcap.start("ros2")
        schema = mcap.register_schema("a/msg/B", "ros2msg", b"")
        for parity in (1, 0):
            channel = mcap.register_channel(f"/{parity}", "cdr", schema)
            for log_ns in range(parity, 100, 2):
                mcap.add_message(channel, log_ns, b"\0\1", log_ns)
        mcap.finish()
    assert ours(tmp_path / "bare.mcap") == [(f"/{t % 2}", t, b"\0\1") for t in range(100)]


def test_a_cut_bag_of_rosbag2_version_9_is_repaired(tmp_path):
    qos = parse_qos(offered_qos(latched=True))
    with OtherWriter(tmp_path / "bag", version=9, storage_plugin=StoragePlugin.MCAP) as bag:
        link = bag.add_connection(
            "/a", messages.IMU, typestore=typestore(), offered_qos_profiles=qos
        )
        bag.write(link, 5, b"\0\1")
    file = next((tmp_path / "bag").glob("*.mcap"))
    file.write_bytes(file.read_bytes()[:-30])
    (tmp_path / "bag" / "metadata.yaml").write_text("rosbag2_bagfile_information: [")
    repair(tmp_path / "bag")
    assert theirs(tmp_path / "bag") == [("/a", 5, b"\0\1")]
    assert BagStorage(tmp_path / "bag").topics["/a"].latched


def test_a_cut_file_keeps_topics_that_earlier_chunks_define_and_its_attachments(tmp_path):
    with (path := tmp_path / "cut.mcap").open("wb") as file:
        mcap = Writer(file, chunk_size=200)
        mcap.start("ros2")
        mcap.add_attachment(0, 0, "notes.txt", "text/plain", b"Take one")
        channels = []
        for log_ns in range(100):
            if log_ns % 30 == 0:
                schema = mcap.register_schema(f"a/msg/B{log_ns}", "ros2msg", b"")
                channels.append(mcap.register_channel(f"/{log_ns}", "cdr", schema))
            mcap.add_message(channels[max(0, log_ns - 15) // 30], log_ns, b"\0\1", log_ns)
        mcap.flush()
    assert [message.log_ns for message in ours(path)] == list(range(100))
    repair(path)
    with path.open("rb") as file:
        reader = make_reader(file)
        assert [a.data for a in reader.iter_attachments()] == [b"Take one"]
        assert len(list(reader.iter_messages())) == 100


def test_a_repaired_database_keeps_its_message_definitions(tmp_path):
    def links():
        with Reader(tmp_path / "bag") as bag:
            return [(link.msgtype, link.msgdef, link.digest) for link in bag.connections]

    with OtherWriter(tmp_path / "bag", version=9) as bag:
        link = bag.add_connection("/a", messages.IMU, typestore=typestore())
        for log_ns in range(50):
            bag.write(link, log_ns, bytes(3000))
    before, file = links(), next((tmp_path / "bag").glob("*.db3"))
    file.write_bytes(file.read_bytes()[:150_000])
    assert 20 < repair(tmp_path / "bag").message_count < 50
    assert links() == before and before[0][2].startswith("RIHS01")


def test_repair_mends_renamed_files_and_a_kill_between_packed_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "FILE_BYTES", 50_000)
    path = write_take(tmp_path / "bag", seconds=1)
    whole = sorted(ours(path))
    for file in list(path.glob("*.mcap")):
        file.rename(path / f"new_{file.name}")
    assert repair(path).changed and sorted(theirs(path)) == whole

    (path / "metadata.yaml").unlink()
    (path / "new_bag_0.mcap.zstd").write_bytes(
        zstandard.compress((path / "new_bag_0.mcap").read_bytes())
    )
    (path / "new_bag_0.mcap").unlink()
    assert repair(path).changed and sorted(theirs(path)) == whole
    assert not repair(path).changed


def test_details_stay_text_when_rosbag2_has_dropped_their_quotes(tmp_path):
    BagWriter(tmp_path / "bag").close()
    file = tmp_path / "bag" / "metadata.yaml"
    file.write_text(file.read_text().replace("custom_data:", "custom_data:\n    subject: 007"))
    assert BagStorage(tmp_path / "bag").details["subject"] == "007"


def test_a_bag_is_never_overwritten(tmp_path):
    before = ours(write_take(tmp_path / "bag", seconds=1))
    for taken in (tmp_path / "bag", tmp_path / "bag" / "metadata.yaml"):
        with pytest.raises(InputError, match="never overwritten"):
            BagWriter(taken)
    assert ours(tmp_path / "bag") == before


@pytest.mark.parametrize("tail", [b"", bytes(40_000)])
@pytest.mark.parametrize("share", [0, 0.0001, 0.21, 0.5, 0.77, 0.99999])
def test_a_cut_costs_under_a_second_and_repair_keeps_the_original(tmp_path, share, tail):
    path = write_take(tmp_path / "bag")
    whole, file = ours(path), path / "bag_0.mcap"
    cut = file.read_bytes()[: round(file.stat().st_size * share)]
    cut += tail if share > 0.1 else b""
    file.write_bytes(cut)

    kept = ours(path)
    assert kept == whole[: len(kept)] and len(kept) / 80 >= 3 * share - 0.5
    assert repair(path).changed
    assert theirs(path) == kept and (path / "bag_0.mcap.original").read_bytes() == cut
    assert BagStorage(path).details["subject"] == "Zoë: <1>"
    assert not repair(path).changed


def test_damage_in_the_middle_costs_one_chunk_and_is_reported(tmp_path, caplog):
    file = write_take(tmp_path / "bag") / "bag_0.mcap"
    content = bytearray(file.read_bytes())
    content[len(content) // 4] ^= 0xFF
    file.write_bytes(content)
    assert 210 <= len(ours(file)) < 240 and "is damaged" in caplog.text


def test_a_cut_database_is_read_and_repaired(data, tmp_path):
    path = writable_copy(data / "ros2_bags" / "plotjuggler_imu", tmp_path / "bag")
    whole, file = ours(path), next(path.glob("*.db3"))
    file.write_bytes(file.read_bytes()[:500_000])
    kept = ours(path)
    assert len(kept) > 0.4 * len(whole) and set(kept) <= set(whole)
    repair(path)
    assert sorted(theirs(path)) == sorted(kept)


def test_a_failed_repair_changes_nothing(tmp_path, monkeypatch):
    file = write_take(tmp_path / "bag") / "bag_0.mcap"
    file.write_bytes(file.read_bytes()[:300_000])
    before = {path: path.read_bytes() for path in file.parent.iterdir()}

    def fill_the_disk(self, target):
        target.write_bytes(b"half")
        raise OSError("No space left on device")

    monkeypatch.setattr(McapFile, "copy_readable", fill_the_disk)
    with pytest.raises(VihandError, match="left as it is"):
        repair(file.parent)
    assert {path: path.read_bytes() for path in file.parent.iterdir()} == before


def test_a_running_recording_is_not_repaired(tmp_path):
    with BagWriter(tmp_path / "bag"), pytest.raises(InputError, match="still being recorded"):
        repair(tmp_path / "bag")


def test_what_is_no_bag_is_refused(tmp_path):
    for name in ("a.mcap", "b.db3", "c.db3.zstd"):
        (tmp_path / name).write_text("nonsense" * 100)
        with pytest.raises(InputError, match=name):
            BagStorage(tmp_path / name)
    BagWriter(tmp_path / "new", details={"vihand_version": "2"}).close()
    with pytest.raises(InputError, match="version 2"):
        BagStorage(tmp_path / "new")


def test_memory_does_not_grow_with_the_bag(tmp_path):
    with BagWriter(tmp_path / "bag") as bag:
        for index in range(600):
            bag.add_serialized("/image", messages.IMAGE, index * 33 * MS, bytes(100_000))
    tracemalloc.start()
    size = sum(len(message.data) for message in BagStorage(tmp_path / "bag").messages())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert size == 60e6 and peak < 6e6
