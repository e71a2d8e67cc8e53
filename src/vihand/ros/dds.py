"""Fast DDS set up for images, and kept on this host."""

import fcntl
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

SHARED_MEMORY = Path("/dev/shm")
RANGE_VARIABLE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
PEER_VARIABLES = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER")
LOCALHOST_ONLY_VARIABLE = "ROS_LOCALHOST_ONLY"
SEGMENT_VARIABLE = "VIHAND_SHARED_MEMORY_MIB"
MEMORY_VARIABLE = "VIHAND_MEMORY_FILE"  # In the launch's own folder
MIB = 2**20

_PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")

# UDP stays beside shared memory, or nodes with default settings would never discover these.
_PROFILE = """<?xml version="1.0" encoding="UTF-8"?>
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>shm</transport_id><type>SHM</type>
      <segment_size>{segment_bytes}</segment_size>
      <port_queue_capacity>4096</port_queue_capacity>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>udp</transport_id><type>UDPv4</type>{udp}
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="vihand" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>shm</transport_id><transport_id>udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>{discovery}
    </rtps>
  </participant>
</profiles>
"""
_LOOPBACK_UDP = """
      <interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>
      <maxInitialPeersRange>48</maxInitialPeersRange>"""
# A unicast locator switches multicast off. A node that starts later, with default settings, then
# learns of this one only from its announcements, so they come often.
_LOOPBACK_DISCOVERY = """
      <builtin>
        <metatrafficUnicastLocatorList><locator><udpv4/></locator></metatrafficUnicastLocatorList>
        <initialPeersList>
          <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
        </initialPeersList>
        <discovery_config>
          <leaseAnnouncement><sec>0</sec><nanosec>500000000</nanosec></leaseAnnouncement>
        </discovery_config>
      </builtin>"""


def openings(environment: Mapping[str, str]) -> list[str]:
    """The settings that open discovery beyond this host, each as NAME=VALUE."""
    reach = environment.get(RANGE_VARIABLE) or "LOCALHOST"
    if reach == "OFF" or environment.get(LOCALHOST_ONLY_VARIABLE) == "1":
        return []
    names = PEER_VARIABLES if reach == "LOCALHOST" else (RANGE_VARIABLE, *PEER_VARIABLES)
    return [f"{name}={environment[name]}" for name in names if environment.get(name)]


def stays_on_host(environment: Mapping[str, str]) -> bool:
    return not openings(environment)


def profile(segment_mib: int, loopback: bool) -> str:
    return _PROFILE.format(
        segment_bytes=segment_mib * MIB,
        udp=_LOOPBACK_UDP if loopback else "",
        discovery=_LOOPBACK_DISCOVERY if loopback else "",
    )


@contextmanager
def configured(middleware: str) -> Iterator[None]:
    """Create the process's first node inside this. A user's own profile is left as it is."""
    environment = os.environ
    loopback = stays_on_host(environment)
    if loopback:
        environment[RANGE_VARIABLE] = "LOCALHOST"
        # ROS would contact the peers, and let the last of these override the range set below.
        for name in (*PEER_VARIABLES, LOCALHOST_ONLY_VARIABLE):
            environment.pop(name, None)
    if "fastrtps" not in middleware or any(environment.get(n) for n in _PROFILE_VARIABLES):
        yield
        return
    if loopback:  # LOCALHOST would add a socket on every interface to the profile's.
        environment[RANGE_VARIABLE] = "SYSTEM_DEFAULT"
    segment_mib = int(environment.get(SEGMENT_VARIABLE) or affordable_mib([32])[0])
    folder = os.path.dirname(environment.get(MEMORY_VARIABLE, ""))  # It goes even after a kill.
    with tempfile.NamedTemporaryFile(
        "w", prefix="vihand-dds-", suffix=".xml", dir=folder if os.path.isdir(folder) else None
    ) as file:
        file.write(profile(segment_mib, loopback))
        file.flush()
        # Fast DDS 3, in Kilted and in the wheels, renamed the variable and warns of the old name.
        is_new = "ros_wheels_bootstrapper" in sys.modules or environment.get("ROS_DISTRO", "") > "k"
        variables = _PROFILE_VARIABLES[:1] if is_new else _PROFILE_VARIABLES
        environment.update(dict.fromkeys(variables, file.name))
        try:
            yield
        finally:
            for variable in variables:
                del environment[variable]
            if loopback:
                environment[RANGE_VARIABLE] = "LOCALHOST"


def affordable_mib(wishes_mib: list[int]) -> list[int]:
    """Segments that together take at most half of the free shared memory."""
    if not SHARED_MEMORY.is_dir():
        return wishes_mib
    share = min(1.0, shutil.disk_usage(SHARED_MEMORY).free / MIB / 2 / max(sum(wishes_mib), 1))
    return [max(1, int(wish_mib * share)) for wish_mib in wishes_mib]


def shared_memory_files() -> set[Path]:
    return {*SHARED_MEMORY.glob("fastdds_*"), *SHARED_MEMORY.glob("fastrtps_*")}


def remove_abandoned_files(spared: set[Path]) -> None:
    """Delete segments and ports that no process holds, as `fastdds shm clean` does.

    A killed node leaves its own, and a live one recreates the port of a peer that has gone.
    """
    for name in {re.sub("_[es]l$", "", file.name) for file in shared_memory_files() - spared}:
        locks = [SHARED_MEMORY / f"{name}_{kind}" for kind in ("el", "sl")]
        if not any(map(_is_held, locks)):
            for file in (SHARED_MEMORY / name, SHARED_MEMORY / f"sem.{name}_mutex", *locks):
                with suppress(OSError):
                    file.unlink()


def _is_held(lock: Path) -> bool:
    try:
        with lock.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return not isinstance(error, FileNotFoundError)
    return False
