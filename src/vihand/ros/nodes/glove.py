"""One glove, published as an Imu topic per site."""

from sensor_msgs.msg import Imu

from vihand.bags.messages import imu_topic
from vihand.devices.imu_wire import ImuTemplate
from vihand.devices.registry import glove_driver
from vihand.errors import check_choice
from vihand.ros import qos
from vihand.ros.device_node import DeviceNode
from vihand.samples import SITES, ImuSample


class GloveNode(DeviceNode[ImuSample]):
    def __init__(self) -> None:
        super().__init__("glove")
        gloves = {str(side): glove for side, glove in self.rig().gloves.items()}
        side = self.parameter("side", next(iter(gloves), "right"))
        check_choice("glove", side, gloves)
        self._sites = {
            site: self.create_publisher(Imu, imu_topic(side, site), qos.reliable(qos.IMU_DEPTH))
            for site in SITES
        }
        self._templates = {site: ImuTemplate(side, site) for site in SITES}
        self.start(glove_driver(side, gloves[side]), f"the {side} glove")

    def publish(self, sample: ImuSample) -> None:
        self._sites[sample.site].handle.publish_raw(self._templates[sample.site].fill(sample))


NODE = GloveNode
