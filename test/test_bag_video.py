from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from vihand.bags.video import read_images
from vihand.errors import InputError

PICTURE = np.full((64, 96, 3), 40, np.uint8)
PICTURE[:32, :32] = (220, 60, 20)


def write_video(path, times_ms=(0, 40, 80), codec="libx264", pixels="yuv420p", aspect=1, **turn):
    with av.open(str(path), "w") as container:
        options = {"x265-params": "log-level=none:pools=none"} if codec == "libx265" else {}
        stream = container.add_stream(codec, options=options)
        stream.height, stream.width = PICTURE.shape[:2]
        stream.pix_fmt, stream.codec_context.time_base = pixels, Fraction(1, 1000)
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)
        container.metadata["title"] = "Caf?"
        if turn:
            stream.set_display_rotation(**turn)
        for time_ms in times_ms:
            frame = av.VideoFrame.from_ndarray(PICTURE, "rgb24")
            frame.pts, frame.time_base = time_ms, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def differs(rgb, expected):
    assert rgb.shape == expected.shape and rgb.dtype == np.uint8 and rgb.flags.c_contiguous
    return np.abs(rgb.astype(int) - expected).mean()


@pytest.mark.parametrize(("codec", "pixels"), [("libx264", "yuv420p"), ("libx265", "yuv420p10le")])
def test_variable_rate_video_keeps_its_stamps_and_colours(tmp_path, codec, pixels):
    times_ms = [0, 33, 50, 180, 200]
    images = list(read_images(write_video(tmp_path / "é: 100%d.mp4", times_ms, codec, pixels)))
    assert [stamp_ns / 1e6 for stamp_ns, _ in images] == times_ms
    assert differs(images[-1][1], PICTURE) < 4


@pytest.mark.parametrize("rotation_deg", [90, 180, -90])
def test_phone_video_is_turned_upright_as_opencv_turns_it(tmp_path, rotation_deg):
    path = write_video(tmp_path / "phone.mov", degrees=rotation_deg)
    rgb = next(read_images(path))[1]
    assert differs(rgb, np.rot90(PICTURE, rotation_deg // 90)) < 4
    capture = cv2.VideoCapture(str(path))
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # OpenCV 4.11 leaves it off.
    assert differs(rgb, capture.read()[1][..., ::-1]) < 4


@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
def test_video_that_is_marked_as_mirrored_is_turned_and_then_flipped(tmp_path, degrees):
    rgb = next(read_images(write_video(tmp_path / "selfie.mov", degrees=degrees, hflip=True)))[1]
    assert differs(rgb, np.fliplr(np.rot90(PICTURE, degrees // 90))) < 4


def test_wide_pixels_are_made_square(tmp_path):
    rgb = next(read_images(write_video(tmp_path / "camcorder.mp4", aspect="4/3")))[1]
    assert differs(rgb, cv2.resize(PICTURE, (128, 64))) < 4


def test_a_title_that_is_not_utf_8_does_no_harm(tmp_path):
    path = write_video(tmp_path / "old.avi")
    path.write_bytes(path.read_bytes().replace(b"Caf?", b"Caf\xe9"))
    assert b"Caf\xe9" in path.read_bytes() and len(list(read_images(path))) == 3


def test_a_stream_without_stamps_gets_rising_ones(tmp_path):
    stamps = [stamp for stamp, _ in read_images(write_video(tmp_path / "raw.h264"))]
    assert len(stamps) == 3 and stamps[0] == 0 and (np.diff(stamps) > 0).all()


def test_a_folder_is_read_in_natural_order_whatever_the_pictures_are_like(tmp_path):
    grey = PICTURE[..., 0]
    Image.fromarray(PICTURE).save(tmp_path / "f1.BMP")
    Image.fromarray(grey).save(tmp_path / "f2.png")
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "f9.png")
    Image.fromarray(PICTURE).convert("RGBA").save(tmp_path / "F10.png")
    exif = Image.Exif()
    exif[0x0112] = 6  # Turn clockwise to view
    Image.fromarray(np.rot90(PICTURE)).save(tmp_path / "f100.JPG", exif=exif, quality=98)
    (tmp_path / "._f1.png").write_text("macOS leaves these")
    (tmp_path / "notes.txt").write_text("no picture")
    stamps, images = zip(*read_images(tmp_path))
    as_grey = np.dstack([grey] * 3)
    assert np.allclose(np.diff(stamps), 1e9 / 30)
    assert max(map(differs, images, [PICTURE, as_grey, as_grey, PICTURE, PICTURE])) < 1.5


@pytest.mark.parametrize("name", ["a.mp4", "a.png", "a.txt", "a.bag"])
@pytest.mark.parametrize("content", [b"", b"nonsense" * 99])
def test_unreadable_files_are_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        list(read_images(tmp_path / name))


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "a.png").open("wb") as file:
        file.truncate(2**33)
    with pytest.raises(InputError, match="is over"):
        list(read_images(tmp_path))


def test_missing_input_and_empty_folders_are_refused(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read_images(tmp_path / "none.mp4")
    with pytest.raises(InputError, match="holds no pictures"):
        read_images(tmp_path)
