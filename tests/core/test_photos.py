"""Pictures as queries."""

import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageDraw

from lookalike.core.errors import UnusableFileError
from lookalike.core.pictures.photos import load_picture

COLOURS = np.array([[(200, 30, 30), (30, 160, 30)], [(30, 30, 200), (220, 200, 40)]], np.uint8)
GREYS = np.array([[20, 90], [160, 230]], np.uint8)


def quarters(values, side=32):
    return values.repeat(side, 0).repeat(side, 1)


def corners(path):
    return load_picture(path, 40)[10::20, 10::20].astype(int)


def saved(image, path, **options):
    image.save(path, **options)
    return path


def write_png(path, width, height, depth, colour_type, rows):
    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0)
    data = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    chunks = [b"IHDR" + header, b"IDAT" + data, b"IEND"]
    framed = (struct.pack(f">I{len(c)}sI", len(c) - 4, c, zlib.crc32(c)) for c in chunks)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))
    return path


def extent(mask):
    rows, columns = np.nonzero(mask)
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("RGB", "png"), ("RGB", "jpg"), ("RGB", "webp"), ("RGBA", "png"), ("CMYK", "jpg")],
)
def test_colours_survive(mode, suffix, tmp_path):
    path = saved(Image.fromarray(quarters(COLOURS)).convert(mode), tmp_path / f"Zoë.{suffix}")
    picture = load_picture(path, 24)
    assert (picture.shape, picture.dtype) == ((24, 24, 3), np.uint8)
    assert corners(path) == pytest.approx(COLOURS, abs=5)


@pytest.mark.parametrize(("mode", "suffix"), [("L", "jpg"), ("LA", "png"), ("P", "png")])
def test_greys_survive(mode, suffix, tmp_path):
    path = saved(Image.fromarray(quarters(GREYS)).convert(mode), tmp_path / f"a.{suffix}")
    assert corners(path) == pytest.approx(np.dstack([GREYS] * 3), abs=2)


@pytest.mark.parametrize(("values", "colour_type"), [(GREYS, 0), (COLOURS, 2)])
def test_sixteen_bits_are_scaled(values, colour_type, tmp_path):
    rows = (quarters(values).astype(int) * 256 + 99).astype(">u2")
    path = write_png(tmp_path / "a.png", 64, 64, 16, colour_type, rows)
    assert (corners(path) == np.atleast_3d(values)).all()


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
@pytest.mark.parametrize(
    ("orientation", "store"),
    [(6, np.rot90), (3, lambda pixels: np.rot90(pixels, 2)), (2, np.fliplr), (77, np.array)],
)
def test_exif_turns_it_upright(suffix, orientation, store, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    path = saved(
        Image.fromarray(store(quarters(COLOURS, 300))), tmp_path / f"a.{suffix}", exif=exif
    )
    assert corners(path) == pytest.approx(COLOURS, abs=5)


def test_damaged_exif_is_ignored(tmp_path):
    path = saved(Image.fromarray(quarters(COLOURS)), tmp_path / "a.png", exif=b"Exif\0\0nonsense")
    assert (corners(path) == COLOURS).all()


@pytest.mark.parametrize("suffix", ["png", "webp"])
def test_an_animation_gives_its_first_frame(suffix, tmp_path):
    first, second = (Image.fromarray(quarters(one)) for one in (COLOURS, 255 - COLOURS))
    path = saved(first, tmp_path / f"a.{suffix}", save_all=True, append_images=[second])
    assert corners(path) == pytest.approx(COLOURS, abs=5)


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
@pytest.mark.parametrize(("ink", "page"), [(0, 255), (250, 128)])
def test_transparency_goes_on_a_page_that_shows_the_lines(mode, ink, page, tmp_path):
    image = Image.new("RGBA", (100, 100), (ink, ink, ink, 0))
    ImageDraw.Draw(image).rectangle((20, 20, 79, 79), outline=(ink, ink, ink, 255), width=8)
    picture = load_picture(saved(image.convert(mode), tmp_path / "a.png"), 100)
    assert picture[[0, 10, 50], 50, 0].tolist() == pytest.approx([page, ink, page], abs=2)


def test_a_transparent_level_of_sixteen_bit_grey_is_white(tmp_path):
    image = Image.fromarray(quarters(GREYS).astype(np.uint16) * 257)
    path = saved(image, tmp_path / "a.png", transparency=20 * 257)
    assert corners(path)[..., 0].tolist() == [[255, 90], [160, 230]]


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_content_on_a_plain_border_is_centred_with_a_margin(suffix, tmp_path):
    image = Image.new("RGB", (2600, 1500), (200, 220, 240))
    image.paste((90, 20, 20), (100, 200, 900, 600))
    picture = load_picture(saved(image, tmp_path / f"a.{suffix}"), 100)
    assert extent(picture[..., 1] < 120) == pytest.approx([4, 27, 96, 73], abs=1)
    assert picture[0, 0].tolist() == pytest.approx([200, 220, 240], abs=2)


def test_a_photo_is_kept_whole_and_padded_with_its_border(tmp_path):
    pixels = np.full((100, 200, 3), 60, np.uint8)
    pixels[:, 150:] = 250
    picture = load_picture(saved(Image.fromarray(pixels), tmp_path / "a.png"), 40)
    assert extent(picture[..., 0] > 150) == [30, 10, 40, 30]
    assert (picture[:10] == 60).all()


def test_fine_stripes_become_their_mean(tmp_path):
    stripes = np.tile(np.array([0, 255], np.uint8), (202, 101))
    picture = load_picture(saved(Image.fromarray(stripes), tmp_path / "a.png"), 40)
    assert picture[:, 2:-2] == pytest.approx(127.5, abs=3)


def test_a_picture_one_pixel_high_loads(tmp_path):
    line = Image.linear_gradient("L").rotate(90).resize((5000, 1))
    picture = load_picture(saved(line, tmp_path / "a.jpg"), 40)
    assert picture[19, [0, -1], 0].tolist() == pytest.approx([3, 252], abs=4)


def test_pillows_own_lower_limit_does_not_apply(tmp_path, monkeypatch):
    path = saved(Image.fromarray(quarters(COLOURS, 500)), tmp_path / "a.jpg")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 200_000)
    assert corners(path) == pytest.approx(COLOURS, abs=5)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "cannot be read: No such file"),
        (lambda path: path.mkdir(), "cannot be read"),
        (lambda path: path.touch(), "empty"),
        (lambda path: path.write_text("<html>Not found"), "not a PNG, JPEG or WebP"),
        (lambda path: Image.linear_gradient("L").save(path, "TIFF"), "format is TIFF"),
        (lambda path: Image.linear_gradient("L").save(path, "EPS"), "format is PostScript"),
        (lambda path: path.write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0"), "format is HEIC"),
        (lambda path: write_png(path, 20_000, 20_000, 8, 0, []), "20,000 × 20,000.*250 mega"),
        (lambda path: Image.new("RGB", (50, 50), "teal").save(path), "blank"),
        (lambda path: Image.new("RGBA", (50, 50)).save(path), "blank"),
        (lambda path: Image.new("RGB", (50, 50), "white").save(path), "blank"),
    ],
)
def test_a_refusal_names_its_cause(make, cause, tmp_path):
    make(tmp_path / "a.png")
    with pytest.raises(UnusableFileError, match=cause):
        load_picture(tmp_path / "a.png", 40)


@pytest.mark.parametrize("suffix", ["png", "jpg", "webp"])
@given(share=st.floats(0.01, 0.95))
def test_a_cut_file_is_refused(suffix, tmp_path_factory, share):
    noise = np.random.default_rng(0).integers(256, size=(80, 80, 3), dtype=np.uint8)
    path = saved(Image.fromarray(noise), tmp_path_factory.mktemp("cut") / f"a.{suffix}")
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(UnusableFileError, match="damaged or cut short"):
        load_picture(path, 40)
