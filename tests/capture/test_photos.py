import os
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image, ImageFile
from pillow_heif import register_heif_opener

from edge_face.capture import pixels
from edge_face.capture.file_discovery import list_files
from edge_face.capture.photos import Photo
from edge_face.errors import MediaError

from ..support import grace

register_heif_opener()  # These tests also write HEIF files.
FORMATS = ["JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "JPEG2000", "PPM"]
T = Image.Transpose
STORED_TRANSPOSITIONS = {
    2: T.FLIP_LEFT_RIGHT,
    3: T.ROTATE_180,
    4: T.FLIP_TOP_BOTTOM,
    5: T.TRANSPOSE,
    6: T.ROTATE_90,
    7: T.TRANSVERSE,
    8: T.ROTATE_270,
}


def make_array():
    return cv2.resize(grace(), (128, 150), interpolation=cv2.INTER_AREA)


def make_image():
    return Image.fromarray(make_array()[..., ::-1])


def compute_difference(path, expected):
    return np.abs(Photo(path).decode(1)[0].astype(int) - expected).mean()


@pytest.mark.parametrize("image_format", FORMATS)
def test_format_is_read_from_the_content(image_format):
    make_image().save("Zoë ü.JPG", image_format)
    assert compute_difference("Zoë ü.JPG", make_array()) < 7


def test_mpo_gives_its_first_image():
    make_image().save("a.jpg", "MPO", save_all=True, append_images=[make_image().rotate(90)])
    assert compute_difference("a.jpg", make_array()) < 7


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF"])
@pytest.mark.parametrize("orientation", STORED_TRANSPOSITIONS)
def test_every_orientation(image_format, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    make_image().transpose(STORED_TRANSPOSITIONS[orientation]).save(
        "photo", image_format, exif=exif.tobytes()
    )
    assert compute_difference("photo", make_array()) < 7


@pytest.mark.parametrize(
    ("mode", "name"), [("CMYK", "a.jpg"), ("P", "a.png"), ("RGBA", "a.png"), ("CMYK", "a.tif")]
)
def test_colour_modes(mode, name):
    make_image().convert(mode, palette=Image.Palette.ADAPTIVE).save(name)
    assert compute_difference(name, make_array()) < 7


@pytest.mark.parametrize(
    ("name", "gain"), [("a.png", 1), ("a.png", 257), ("a.tif", 257), ("a.png", 16)]
)
def test_gray_of_any_depth(name, gain):
    gray = cv2.cvtColor(make_array(), cv2.COLOR_BGR2GRAY)
    cv2.imwrite(name, gray if gain == 1 else gray.astype(np.uint16) * gain)
    assert compute_difference(name, gray[..., None]) < 2


def test_transparent_pixels_become_white():
    image = make_image()
    image.putalpha(0)
    image.save("a.png")
    assert compute_difference("a.png", 255) == 0


def test_a_jpeg_is_decoded_no_larger_than_asked():
    make_image().resize((1601, 1201)).save("a.jpg")
    array, scale = Photo("a.jpg").decode(0.2)
    assert array.shape == (301, 401, 3)
    assert scale == 0.25


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [7_200, 11_000, 60_000])
def test_a_huge_photo_is_refused_before_it_is_decoded(side, tmp_path):
    make_image().save("a.png")
    content = bytearray((tmp_path / "a.png").read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    with pytest.raises(MediaError, match="megapixels"):
        Photo(bytes(content))


@pytest.mark.parametrize("image_format", FORMATS)
def test_corrupt_file_gives_an_image_or_a_media_error(image_format, tmp_path):
    make_image().save("photo", image_format)
    original, rng = (tmp_path / "photo").read_bytes(), np.random.default_rng(0)
    with pytest.raises(MediaError):
        Photo(original[: len(original) // 2]).decode(1)
    for _ in range(25):
        content = bytearray(original)
        content[rng.integers(300)] = rng.integers(256)
        try:
            assert Photo(bytes(content)).decode(1)[0].shape[2] == 3
        except MediaError as error:
            assert "the image" in str(error)


@pytest.mark.parametrize(
    "array", [np.zeros((4, 4, 3)), np.zeros((0, 4, 3), np.uint8), np.zeros((3, 9, 9), np.uint8)]
)
def test_invalid_array_is_refused(array):
    with pytest.raises(MediaError, match="uint8"):
        Photo(array)


def test_directory_search_skips_metadata_files_and_link_cycles(tmp_path):
    (tmp_path / "in/deep").mkdir(parents=True)
    for name in "b.JPG", "deep/a.heic", ".DS_Store", "._b.JPG", "b.xmp", "b.JPG.json", "Thumbs.db":
        (tmp_path / "in" / name).touch()
    os.symlink("..", "in/deep/up")
    os.mkfifo("in/pipe.jpg")
    assert list_files(["./in", "named.txt"]) == ["./in/b.JPG", "./in/deep/a.heic", "named.txt"]


def test_one_path_is_not_an_iterable_of_characters():
    assert list_files("a.jpg") == list_files(Path("a.jpg")) == ["a.jpg"]


def test_path_bytes_pil_image_and_array_give_the_same_pixels():
    exif = Image.Exif()
    exif[0x112] = 6
    make_image().transpose(T.ROTATE_90).save("a.png", exif=exif.tobytes())
    content = Path("a.png").read_bytes()
    with Image.open("a.png") as opened:
        for source in "a.png", Path("a.png"), content, bytearray(content), opened, make_array():
            assert compute_difference(source, make_array()) == 0
        assert opened.size == (150, 128)


@pytest.mark.parametrize(("source", "message"), [(None, "not None"), ([1], "not list")])
def test_other_types_are_refused(source, message):
    with pytest.raises(MediaError, match=message):
        Photo(source)


def test_pgm_is_read():
    gray = cv2.cvtColor(make_array(), cv2.COLOR_BGR2GRAY)
    cv2.imwrite("a.pgm", gray)
    assert compute_difference(list_files(".")[0], gray[..., None]) == 0


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("missing_byte_count", [1, 2, 100])
def test_jpeg_without_its_last_bytes_is_read(missing_byte_count, progressive):
    make_image().save("a.jpg", progressive=progressive)
    assert compute_difference(Path("a.jpg").read_bytes()[:-missing_byte_count], make_array()) < 9
    assert not ImageFile.LOAD_TRUNCATED_IMAGES


def test_postscript_never_reaches_ghostscript():
    make_image().save("a.jpg", "EPS")
    with pytest.raises(MediaError, match="is not a JPEG"):
        Photo("a.jpg")


def test_heif_is_read_without_affecting_avif():
    make_image().save("a.heic")
    make_image().save("a.avif")
    code = (
        "from edge_face.capture.photos import Image, Photo; "
        "print(*(Photo(path).decode()[0].shape for path in ['a.heic', 'a.avif']), "
        "Image.open('a.avif').format)"
    )
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert output == "(150, 128, 3) (150, 128, 3) AVIF\n"


@pytest.mark.parametrize(("name", "mode"), [("a.jpg", "RGB"), ("a.png", "RGB"), ("a.png", "RGBA")])
def test_large_photo_is_downscaled_and_converted_in_strips(name, mode, monkeypatch):
    monkeypatch.setattr(pixels, "MAX_DECODED_MEGAPIXELS", 0.05)
    monkeypatch.setattr(pixels, "STRIP_PIXELS", 1000)
    make_image().resize((256, 300)).convert(mode).save(name)
    assert Photo(name).decode()[1] == 0.5
    assert compute_difference(name, make_array()) < 7


@pytest.mark.slow
def test_largest_png_fits_in_memory():
    Image.new("RGBA", (8192, 6144), "red").save("a.png", compress_level=1)
    code = (
        "from edge_face.capture.photos import Photo; Photo('a.png').decode(); "
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    assert int(subprocess.check_output([sys.executable, "-c", code])) < 400_000
