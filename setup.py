"""For both pip and colcon. colcon needs the metadata here, not in pyproject.toml."""

import os

from setuptools import find_packages, setup

# Real rclpy and Fast DDS. Pinned, since ros/tf_type.py depends on the layout of their structs.
ROS_WHEELS = [
    "ros-rclpy[fastrtps]==9.1.2",
    "ros-rmw-fastrtps-cpp==9.3.3",
    "ros-rosidl-typesupport-fastrtps-c==3.8.1",
    "ros-rosidl-typesupport-introspection-c==4.9.5",
    "ros-diagnostic-msgs==5.5.1",
    "ros-sensor-msgs==5.5.1",
    "ros-std-srvs==5.5.1",
    "ros-trajectory-msgs==5.5.1",
    "ros-visualization-msgs==5.5.1",
]
HAS_ROS_WHEELS = (
    'sys_platform == "linux" and platform_machine == "x86_64" and python_version < "3.14"'
)


def shared(*folders):
    """Each folder's files, to be installed under share/vihand."""
    return [
        (f"share/vihand/{path}", [f"{path}/{name}" for name in sorted(names)])
        for folder in folders
        for path, _, names in os.walk(folder)
        if names and "__pycache__" not in path
    ]


setup(
    name="vihand",
    version="0.1.0",
    description="Track a hand in 3D from cameras and an IMU glove.",
    maintainer="vihand maintainers",
    maintainer_email="maintainers@example.org",
    license="Apache-2.0",
    python_requires=">=3.10",
    package_dir={"": "src"},
    packages=find_packages("src"),
    package_data={"vihand": ["py.typed", "assets/**/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/vihand"]),
        ("share/vihand", ["package.xml"]),
        *shared("config", "launch", "rosbags", "urdf"),
    ],
    install_requires=[
        "av>=17",
        "lz4>=4",
        "mcap>=1.5",
        "numba>=0.59",
        "numpy>=1.26",
        "opencv-python-headless>=4.8",
        "openvino>=2025.0",
        "pillow>=10.1",
        "pydantic>=2.6",
        "pyserial>=3.5",
        "pyyaml>=6",
        "rich>=13",
        "rosbags>=0.11",
        "ruamel.yaml>=0.18",
        "scipy>=1.11",
        "setproctitle>=1.3",
        "typer>=0.12",
        "viser>=1.1,<1.2",
        "vqf>=2.0",
        "zstandard>=0.22",
    ],
    extras_require={
        "ros": [f"{wheel}; {HAS_ROS_WHEELS}" for wheel in ROS_WHEELS],
        "realsense": ['pyrealsense2>=2.55; sys_platform != "darwin"'],
        "train": [
            "filelock",
            "matplotlib",
            "onnx",
            "safetensors",
            "scikit-image",
            "tflite",
            "torch>=2.5",
        ],
        "cluster": ["dask[distributed]"],
        "test": [
            "import-linter",
            "mypy",
            "playwright",
            "psutil",
            "pytest>=8,<8.4",  # launch_pytest does not run on 8.4.
            "rosbags-image>=0.10",
            "ruff",
            "smplx",
            "types-PyYAML",
            "yourdfpy>=0.0.57",
        ],
    },
    entry_points={
        "console_scripts": [
            "vihand = vihand.cli.main:main",
            "vihand_node = vihand.ros.__main__:main",
        ]
    },
)
