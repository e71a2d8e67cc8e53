"""From a sensor's stamp to the robot's command, through `vihand launch teleop rig:=demo`.

python benchmarks/teleop.py [commands SECONDS]
"""

import time

import psutil
import rclpy
from live import Launch, run_cases, timing
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import SetBool

from vihand.ros import qos

COMMAND, CLUTCH = "/robot/right/command", "/vihand/right/robot"
SETTLE_S = 3


def commands(seconds=20):
    launch, states = Launch("teleop", "rig:=demo"), []
    launch.watch(JointState, COMMAND)
    launch.subscribe(
        String, f"{CLUTCH}/state", lambda state, _: states.append(state.data), qos.latched(9), False
    )
    clutch = launch.create_client(SetBool, f"{CLUTCH}/engage")

    def is_engaged():
        if states[-1:] == ["disengaged"]:
            answer = clutch.call_async(SetBool.Request(data=True))
            rclpy.spin_until_future_complete(launch, answer, timeout_sec=1)
            time.sleep(0.2)
        return states[-1:] == ["engaged"]

    with launch:
        launch.until(is_engaged)
        launch.wait(SETTLE_S)
        launch.until(is_engaged)
        states.clear()
        psutil.cpu_percent()
        percents = launch.load(seconds)
        return timing("command", launch.heard[COMMAND], seconds) | {
            "changes_of_state": len(states),
            "teleop_cpu_percent": percents["teleop_right"],
            "machine_busy_percent": psutil.cpu_percent(),
        }


if __name__ == "__main__":
    run_cases(__doc__, [commands])
