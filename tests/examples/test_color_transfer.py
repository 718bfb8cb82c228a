"""Runs the colour-transfer demo as a user would, on images as people save them. Needs `cmake/quickstart demo` first."""

import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
PHOTOS = ROOT / "examples" / "photos"


def small_photo(name: str) -> Image.Image:
    with Image.open(PHOTOS / name) as photo:
        return photo.convert("RGB").resize((90, 60))


class ColorTransferTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.cat = small_photo("chelsea.png")
        self.target = self.save(small_photo("rocket.jpg"), "target.png")

    def save(self, image: Image.Image, name: str, **settings: object) -> str:
        image.save(self.folder / name, **settings)
        return name

    def run_demo(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        command = [str(ROOT / "build" / "release" / "bin" / "color_transfer"), *arguments]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=60)

    def recolored(self, source: str, target: str | None = None) -> np.ndarray:
        run = self.run_demo(source, target or self.target, "-o", "out.png")
        self.assertEqual(run.returncode, 0, run.stderr)
        self.assertIn("certificate  optimal", run.stdout)
        with Image.open(self.folder / "out.png") as sheet:
            return np.hsplit(np.asarray(sheet).astype(int), 3)[1]

    def assert_refused(self, cause: str, *arguments: str) -> None:
        before = {path: path.read_bytes() for path in self.folder.iterdir() if path.is_file()}
        run = self.run_demo(*arguments)
        self.assertGreater(run.returncode, 0)
        self.assertIn(cause, run.stderr)
        self.assertEqual(before, {path: path.read_bytes() for path in self.folder.iterdir() if path.is_file()})

    def test_the_result_has_the_colours_of_the_target(self) -> None:
        result = self.recolored(self.save(self.cat, "cat.png"))[..., :3]
        for quantile in (0.1, 0.5, 0.9):
            wanted = np.quantile(np.asarray(small_photo("rocket.jpg")), quantile, axis=(0, 1))
            np.testing.assert_allclose(np.quantile(result, quantile, axis=(0, 1)), wanted, atol=5)

    def test_other_encodings_give_the_same_result(self) -> None:
        grey, palette = self.cat.convert("L"), self.cat.quantize(64)
        deep = Image.fromarray(np.asarray(grey).astype(np.uint16) * 257)
        for name, variant, plain in [
            ("grey.png", grey, grey),
            ("grey-alpha.png", grey.convert("LA"), grey),
            ("16-bit.png", deep, grey),
            ("palette.png", palette, palette),
            ("one-bit.png", grey.convert("1"), grey.convert("1")),
            ("chat é 猫.PNG", self.cat.convert("RGBA"), self.cat),
        ]:
            with self.subTest(name):
                expected = self.recolored(self.save(plain.convert("RGB"), "plain.png"))
                np.testing.assert_array_equal(self.recolored(self.save(variant, name)), expected)

    def test_kinds_of_jpeg_agree(self) -> None:
        expected = self.recolored(self.save(self.cat, "plain.jpg", quality=100))
        progressive = self.save(self.cat, "progressive.jpg", quality=100, progressive=True)
        for name in (progressive, self.save(self.cat.convert("CMYK"), "cmyk.jpg", quality=100)):
            self.assertLess(np.abs(self.recolored(name) - expected).mean(), 3, name)

    def test_transparent_pixels_stay_so_and_give_no_colour(self) -> None:
        cutout = Image.new("RGBA", (8, 8), (0, 255, 0, 0))
        cutout.paste((200, 30, 40, 255), (0, 0, 3, 8))
        name = self.save(cutout, "cutout.png")
        np.testing.assert_array_equal(self.recolored(name)[..., 3], np.asarray(cutout)[..., 3])
        dot = self.save(Image.new("RGB", (1, 1), (1, 2, 3)), "dot.png")
        self.assertEqual(self.recolored(dot, name).tolist(), [[[200, 30, 40, 255]]])
        self.assert_refused("transparent", dot, self.save(Image.new("RGBA", (4, 4)), "empty.png"))

    def test_bad_inputs_are_named(self) -> None:
        for name in ("chelsea.png", "rocket.jpg"):
            whole = (PHOTOS / name).read_bytes()
            (self.folder / name).write_bytes(whole[: len(whole) // 2])
            self.assert_refused(f"{name}: is truncated", name, self.target)
        for text in ("", "some words"):
            (self.folder / "notes.png").write_text(text)
            self.assert_refused("notes.png: is not a PNG or JPEG", self.target, "notes.png")
        self.assert_refused("missing.png: cannot be opened", "missing.png", self.target)
        self.assert_refused("scale it down", self.save(Image.new("1", (8000, 8000)), "huge.png"), self.target)
        self.assert_refused("requires target", self.target)

    def test_no_input_is_overwritten_and_no_draft_is_left(self) -> None:
        source = self.save(self.cat, "color_transfer.png")
        (self.folder / "link.png").symlink_to(self.target)
        (self.folder / "folder.png").mkdir()
        self.assert_refused("one of the inputs", source, self.target)
        self.assert_refused("one of the inputs", source, self.target, "-o", "link.png")
        self.assert_refused("must end in .png", source, self.target, "-o", "out.jpg")
        self.assert_refused("cannot be written", source, self.target, "-o", "missing/out.png")
        self.assert_refused("cannot be written", source, self.target, "-o", "folder.png")
