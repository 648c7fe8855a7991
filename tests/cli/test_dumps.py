"""The dumps as their real readers see them: Python's json, Graphviz, Pillow and Chromium."""

import io
import json
import shutil
import subprocess
import urllib.request
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
from onnx import helper
from PIL import Image

MARKUP = "</td><script>alert(1)</script><img src=x onerror=alert(1)>&amp;'"
HOSTILE = MARKUP + '"];\n\x1b\\N é'
SHOWN = MARKUP + r"\"];\x0a\x1b\\N é"


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def save_relu(shape, name="rectify", tensor="x"):
    node = helper.make_node("Relu", [tensor], ["y"], name=name)
    x, y = (helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, shape) for n in (tensor, "y"))
    opsets = [helper.make_opsetid("", 13)]
    model = helper.make_model(helper.make_graph([node], "g", [x], [y]), opset_imports=opsets)
    # The onnx package cannot write invalid UTF-8.
    Path("relu.onnx").write_bytes(model.SerializeToString().replace(b"@BAD@", b"\xff\xc0\xbc<\xe2"))


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data)

    def picture(self, alt):
        (source,) = (found["src"] for _, found in self.tags if found.get("alt") == alt)
        assert source.startswith("data:")
        return np.array(Image.open(io.BytesIO(urllib.request.urlopen(source).read())))


def chromium(*flags):
    command = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--user-data-dir=profile"]
    command += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command += [*flags, Path("page.html").resolve().as_uri()]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout


def test_the_text_is_that_of_the_manual(milpc):
    save_relu([1, 2])
    bounds = "".join(f"(declare-const X_{i} Real)(assert (<= -1 X_{i} 1))" for i in range(2))
    outputs = "(declare-const Y_0 Real)(declare-const Y_1 Real)(assert (>= Y_0 0.5))"
    Path("p.vnnlib").write_text(bounds + outputs)
    text = milpc("ir", "relu.onnx", "p.vnnlib").stdout
    assert f"```text\n{text}```" in (milpc.root / "docs/dumps.md").read_text()


def test_json_keeps_names_and_bounds_exactly(milpc):
    save_relu([2], HOSTILE, "@BAD@")
    source, relu = milpc.json("ir", "relu.onnx", "--box=-0.1:0.7,1e-300:3")["nodes"]
    assert (source["name"], relu["name"]) == (r"\xff\xc0\xbc<\xe2", HOSTILE)
    assert (source["lower"], source["upper"]) == ([-0.1, 1e-300], [0.7, 3])
    assert (relu["operands"], relu["census"]["unstable"]) == ([0], 1)


def test_the_census_is_what_compile_writes(milpc):
    model = ("digits.onnx", "--box=0:0.1", "--bounds", "ibp")
    census = json.loads(milpc("ir", *model, "--format", "json").stdout)["census"]
    assert census["binaries"] == milpc.json("compile", *model, "-o", "out.mps")["binaries"] > 0


@needs("dot")
def test_graphviz_shows_names_as_text(milpc):
    save_relu([2], HOSTILE, "@BAD@")
    graph = milpc("ir", "relu.onnx", "--box=-1:1", "--format", "dot").stdout
    drawn = subprocess.run(["dot", "-Tsvg"], input=graph, capture_output=True, text=True)
    assert (drawn.returncode, drawn.stderr) == (0, "")
    svg = ElementTree.fromstring(drawn.stdout)
    assert SHOWN in [element.text for element in svg.iter()]
    assert sum(element.get("class") == "node" for element in svg.iter()) == 4


def show_pictures(milpc, center, point, eps):
    np.save("center.npy", np.float32(center))
    np.save("point.npy", np.float32(point))
    region = ("--center", "center.npy", "--eps", eps, "--counterexample", "point.npy")
    milpc("ir", "relu.onnx", *region, "-o", "page.html")
    return Page(Path("page.html").read_text())


@pytest.mark.parametrize(
    ("shape", "as_picture"),
    [
        ((1, 3, 4, 5), lambda x: x[0].transpose(1, 2, 0)),
        ((1, 4, 6, 3), lambda x: x[0]),
        ((1, 1, 5, 7), lambda x: x.reshape(5, 7, 1)),
        ((1, 64), lambda x: x.reshape(8, 8, 1)),
    ],
)
def test_pictures_hold_the_inputs_pixels(milpc, shape, as_picture):
    save_relu(shape)
    center = np.random.default_rng(0).integers(1, 255, shape)
    point = center.copy()
    point.flat[1] = 255
    page = show_pictures(milpc, center, point, eps=255)
    assert "This point satisfies every assertion." in page.texts
    assert (page.picture("Centre") == as_picture(center)).all()
    assert (page.picture("Counterexample") == as_picture(point)).all()
    difference = page.picture("Difference")
    changed = (difference != difference[-1, -1]).any(axis=2)
    assert (changed == as_picture(point != center).any(axis=2)).all()


def test_a_point_outside_the_region_is_called_out(milpc):
    save_relu([2])
    page = show_pictures(milpc, [0, 0], [0, 2], eps=1)
    assert any("no counterexample" in text for text in page.texts)
    refused = milpc("ir", "relu.onnx", "--counterexample", "point.npy", "-o", "a.html", status=1)
    assert "region" in refused.stderr


@needs("chromium")
def test_chromium_draws_the_pictures_and_shows_names_as_text(milpc):
    save_relu([1, 3, 4, 4], HOSTILE, "@BAD@")
    colours = np.array([[255, 40, 200], [10, 255, 90]])
    show_pictures(milpc, *np.broadcast_to(colours[:, :, None, None], (2, 3, 4, 4)), eps=255)
    page = Page(chromium("--dump-dom", "--screenshot=page.png", "--window-size=1200,900"))
    assert SHOWN in page.texts
    tags = [tag for tag, _ in page.tags]
    assert tags.count("img") == 3
    assert tags.count("script") == 1
    links = [found[key] for _, found in page.tags for key in ("src", "href") if key in found]
    assert all(link.startswith(("data:", "#")) for link in links)
    screen = np.array(Image.open("page.png").convert("RGB"))
    for colour in colours:
        assert (screen == colour).all(axis=2).sum() > 200 * 200
