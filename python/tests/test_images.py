"""Decoding, encoding and resizing, against Pillow."""

import io
import struct
import zlib

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tensorcol as tc
from PIL import Image, ImageOps

METHODS = {name: getattr(Image.Resampling, name.upper()) for name in ("bilinear", "nearest", "bicubic", "lanczos")}


def scene(height=45, width=67, channels=3):
    """Waves, an edge and some noise."""
    y, x, c = np.ogrid[:height, :width, :channels]
    waves = 110 + 70 * np.sin(x / (5 + c)) * np.cos(y / (9 - c)) + 50 * (x > width / 2)
    return (waves + np.random.default_rng(0).normal(0, 4, waves.shape)).clip(0, 255).astype(np.uint8)


def saved(image, format, **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def by_pillow(data, mode="RGB"):
    return np.atleast_3d(ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert(mode))


def difference(ours, theirs):
    assert ours.shape == np.shape(theirs)
    return np.abs(ours.astype(float) - theirs).mean()


RGB, RGBA = Image.fromarray(scene()), Image.fromarray(scene(channels=4))
FRAMES = {"save_all": True, "append_images": [RGB.rotate(30)]}
LOSSLESS = {
    **{f"png {mode}": saved(RGBA.convert(mode), "PNG") for mode in ("1", "L", "LA", "RGB", "RGBA", "P")},
    "png with a clear index": saved(RGB.quantize(9), "PNG", transparency=2),
    "png with a clear colour": saved(RGB.convert("L"), "PNG", transparency=110),
    "animated png": saved(RGB, "PNG", **FRAMES),
    "webp": saved(RGB, "WEBP", lossless=True),
    "webp with alpha": saved(RGBA, "WEBP", lossless=True),
    "animated webp": saved(RGB, "WEBP", lossless=True, **FRAMES),
    "gif": saved(RGB, "GIF", interlace=True),
    "gif with a clear index": saved(RGB.quantize(9), "GIF", transparency=2),
    "animated gif": saved(RGB, "GIF", **FRAMES),
}
LOSSY = {
    **{f"jpeg {name}": saved(RGB, "JPEG", subsampling=name) for name in ("4:4:4", "4:2:2", "4:2:0")},
    **{f"jpeg {mode}": saved(RGB.convert(mode), "JPEG") for mode in ("L", "CMYK")},
    "jpeg with black ink": saved(Image.frombytes("CMYK", RGBA.size, RGBA.tobytes()), "JPEG"),
    "progressive jpeg": saved(RGB, "JPEG", progressive=True),
    "jpeg of rgb": saved(RGB, "JPEG", keep_rgb=True),
    "jpeg with restarts": saved(RGB, "JPEG", restart_marker_rows=1),
    "jpeg with stray bytes": saved(RGB, "JPEG").replace(b"\xff\xdb", b"\0\0\0\0\0\xff\xdb", 1) + b"trailer",
    "lossy webp": saved(RGB, "WEBP"),
    "lossy webp with alpha": saved(RGBA, "WEBP"),
}


@pytest.mark.parametrize("name", LOSSLESS | LOSSY)
def test_decoding(name):
    data = (LOSSLESS | LOSSY)[name]
    for mode in "RGB", "RGBA", "L":
        assert difference(tc.decode_image([data], mode)[0], by_pillow(data, mode)) <= (name in LOSSY) * 1.5
    assert tc.image_shape([data]).to_list()[0][:2] == [45, 67]


@pytest.mark.parametrize("name", LOSSLESS | LOSSY)
def test_a_cut_image_is_null_or_whole(name):
    data = (LOSSLESS | LOSSY)[name]
    scans = [at for at in range(len(data)) if data[at : at + 2] in (b"\xff\xda", b"\xff\xc4")]
    ends = sorted({*range(0, len(data), 53), *range(len(data) - 20, len(data)), *scans})
    cut, whole = tc.decode_image([data[:end] for end in ends], on_error="null"), tc.decode_image([data])[0]
    assert cut.null_count > len(ends) / 4
    assert [end for row, end in enumerate(ends) if cut[row] is not None and not np.array_equal(cut[row], whole)] == []


def test_a_jpeg_that_ends_early_is_refused_in_spite_of_its_end_mark():
    for name in "jpeg 4:2:0", "progressive jpeg", "jpeg with restarts":
        with pytest.raises(ValueError, match="row 0: the JPEG is broken"):
            tc.decode_image([LOSSY[name][:-150] + b"\xff\xd9"])


def test_damage_never_panics():
    rng, damaged = np.random.default_rng(1), []
    for data in (LOSSLESS | LOSSY).values():
        for _ in range(20):
            changed = bytearray(data)
            changed[rng.integers(24, len(data))] = rng.integers(256)
            damaged.append(bytes(changed))
    small = tc.sql("SELECT b FROM t WHERE tensor_prod(tensor_image_shape(b, 'on_error=null')) < 1e5", t={"b": damaged})
    assert 0 < tc.decode_image(small.to_arrow()["b"], on_error="null").null_count < len(damaged)


def png(width, height, depth, samples=b""):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(samples)) + chunk(b"IEND", b"")


def test_sixteen_bits_are_scaled():
    data = png(3, 1, 16, b"\0" + struct.pack(">3H", 0, 100 * 257, 65535))
    assert tc.decode_image([data], "L").to_list() == [[[[0], [100], [255]]]]


def test_too_many_pixels_are_refused_from_the_header():
    bomb = png(60_000, 60_000, 8)
    assert tc.image_shape([bomb]).to_list() == [[60_000, 60_000, 1]]
    assert tc.decode_image([bomb], on_error="null").to_list() == [None]
    with pytest.raises(MemoryError, match="row 1: the PNG claims 60000 by 60000 pixels"):
        tc.decode_image([None, bomb])


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_turns_the_image(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    files = [saved(RGB, "PNG", exif=exif), saved(RGB, "WEBP", lossless=True, exif=exif), saved(RGB, "JPEG", exif=exif)]
    query = "SELECT tensor_decode_image(b) AS x, tensor_image_shape(b) AS s FROM t"
    found = tc.sql(query, t={"b": files}).to_columns()
    resized = tc.sql("SELECT tensor_resize(tensor_decode_image(b), 20, 30) AS x FROM t", t={"b": files}).to_columns()
    for row, right in enumerate(map(by_pillow, files)):
        assert difference(found["x"][row], right) <= (row == 2) * 1.5 and tuple(found["s"][row]) == right.shape
        assert difference(resized["x"][row], Image.fromarray(right).resize((30, 20), METHODS["bilinear"])) < 1.5


@pytest.mark.parametrize("method", METHODS)
def test_resizing(method):
    rng = np.random.default_rng(2)
    images = [rng.integers(0, 256, shape, np.uint8) for shape in ((40, 30), (40, 30, 3))] + [scene(channels=4)]
    for image in *images, rng.normal(0, 500, (40, 30)).astype(np.float32):
        for height, width in (13, 20), (91, 45), (40, 7), (1, 1):
            right = np.asarray(Image.fromarray(image).resize((width, height), METHODS[method]))
            allowed = 0 if method == "nearest" else 1 if image.dtype == np.uint8 else 1e-3
            assert difference(tc.resize([image], height, width, method)[0], right) <= allowed


def test_any_channels_resize_as_each_does_alone():
    for dtype in np.uint8, np.float16, np.float64:
        for channels in 2, 3, 5:
            image = scene(channels=channels).astype(dtype)
            each = tc.resize(np.moveaxis(image, 2, 0), 9, 80).to_numpy()
            np.testing.assert_allclose(tc.resize([None, image], 9, 80)[1], np.moveaxis(each, 0, 2), 1e-3, strict=True)


def test_masks_keep_their_values():
    mask = np.array([[2**60, 1], [-1, 7]])
    assert tc.resize([mask], 4, 2, "nearest").to_list() == [mask.repeat(2, 0).tolist()]
    with pytest.raises(TypeError, match="nearest"):
        tc.resize([mask], 4, 2)


def test_shorter_sides_and_crops():
    images = [scene(45, 67), None, scene(70, 31)]
    assert tc.shape(tc.resize_shorter(images, 20)).to_list() == [[20, 29, 3], None, [45, 20, 3]]
    centres = tc.center_crop(images, 30, 30)
    assert centres.shape == (3, 30, 30, 3)
    assert centres.to_list() == [images[0][8:38, 18:48].tolist(), None, images[2][20:50, :30].tolist()]
    windows = tc.crop(images, pa.array([1, 0, 60]), 2, pa.array([5, 5, 10]), 3)
    assert windows.to_list() == [images[0][1:6, 2:5].tolist(), None, images[2][60:70, 2:5].tolist()]
    with pytest.raises(IndexError, match="row 2: a window of 11 from 60"):
        tc.crop(images, pa.array([1, 0, 60]), 2, pa.array([5, 5, 11]), 3)
    with pytest.raises(ValueError, match="row 2"):
        tc.center_crop(images, 40, 40)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"subsampling": 0}])
def test_a_jpeg_that_is_decoded_smaller_stays_close(options):
    noise = np.random.default_rng(3).integers(0, 256, (403, 621, 3), np.uint8)
    files = [saved(Image.fromarray(pixels), "JPEG", quality=92, **options) for pixels in (scene(403, 621), noise)]
    for size, method in (16, "bilinear"), (33, "lanczos"), (67, "bicubic"):
        query = f"SELECT tensor_resize_shorter(tensor_decode_image(b), {size}, '{method}') AS x FROM t"
        found = tc.sql(query, t={"b": files}).to_columns()["x"]
        for row, data in enumerate(files):
            right = Image.open(io.BytesIO(data)).resize((size * 621 // 403, size), METHODS[method])
            assert difference(found[row], right) < 1.5


def test_encoding():
    for format, channels in [("png", count) for count in range(1, 5)] + [
        ("webp", 3),
        ("webp", 4),
        ("JPG", 1),
        ("jpeg", 3),
    ]:
        image, mode = scene(channels=channels), ["L", "LA", "RGB", "RGBA"][channels - 1]
        absent, data = tc.encode_image([None, image], format).to_list()
        assert absent is None and difference(by_pillow(data, mode), image) <= (4 if format[0] in "jJ" else 0)
    rough, fine = (tc.encode_image([scene()], "jpeg", quality=quality)[0] for quality in (10, 100))
    assert len(rough) < len(fine) / 3


def test_structs_and_the_rows_of_errors(tmp_path):
    large, path = saved(Image.new("RGB", (700, 700), "red"), "PNG"), tmp_path / "images.parquet"
    rows = [{"bytes": large, "path": "a.png"}, None, {"bytes": None, "path": None}] * 4 + [{"bytes": None, "path": "b"}]
    pq.write_table(pa.table({"image": rows}), path)
    for call in "tensor_decode_image(image)", "tensor_resize(tensor_decode_image(image), 1, 1)":
        with pytest.raises(ValueError, match=r"decode_image[ a-z]*: row 12: the image has a path but no bytes"):
            tc.sql(f"SELECT {call} FROM t", t=path).to_arrow()
    batches = list(tc.sql("SELECT tensor_decode_image(image, on_error => 'null') AS x FROM t", t=path))
    assert [sum(image is not None for image in batch["x"]) for batch in batches] == [2, 2]
    assert tc.decode_image(rows[:3], "L").is_null().tolist() == [False, True, True]


@pytest.mark.parametrize("bits", [1, 2, 4, 8, 16])
def test_masks_keep_their_numbers(bits):
    numbers = np.random.default_rng(0).integers(0, 2**bits, (5, 11), "uint16")
    image = Image.fromarray(numbers if bits == 16 else numbers.astype("uint8"))
    if bits < 16:
        image.putpalette(list(range(256))[::-1] * 3)
    data = saved(image, "PNG", **({"bits": bits} if bits < 16 else {}))
    np.testing.assert_array_equal(tc.decode_image([data], "I;16")[0], numbers[..., None], strict=True)
    if bits < 16:
        np.testing.assert_array_equal(tc.decode_image([data], "P")[0], numbers[..., None].astype("uint8"), strict=True)
    with pytest.raises(TypeError, match="row 0: the modes"):
        tc.decode_image([data if bits == 16 else saved(RGB, "PNG")], "P", on_error="null")


def test_orientations_in_other_places():
    (exif := Image.Exif())[0x0112] = 6
    plain, chunk = saved(RGB, "PNG"), b"eXIf" + exif.tobytes()[6:]
    late = plain[:-12] + (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) + plain[-12:]
    for data in late, saved(RGB, "JPEG", xmp=b'<x tiff:Orientation="6"/>'):
        assert by_pillow(data).shape[:2] == RGB.size
        assert difference(tc.decode_image([data])[0], by_pillow(data)) < 1.5
