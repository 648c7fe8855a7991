"""Files that are not what they should be."""

import io
import os
import pickle
import zipfile

import numpy as np
import pytest
from onnx import TensorProto
from onnx_models import Builder, evaluate, refusal, save

LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n"
WEIGHTS = np.float32([[1, 2], [3, 4]])


def network():
    b = Builder()
    return b.model(b("MatMul", b.input([1, 2]), WEIGHTS))


def archive(name):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as file:
        file.writestr(name, "")
    return stream.getvalue()


def field(number, content):
    header, size = bytearray([number << 3 | 2]), len(content)
    while size > 127:
        header.append(size & 127 | 128)
        size >>= 7
    return bytes([*header, size]) + content


def nested_graphs(depth):
    graph = b""
    for _ in range(depth):
        graph = field(1, field(5, field(6, graph)))
    return field(7, graph)


FILES = {
    "empty": b"",
    "Git LFS pointer": LFS_POINTER,
    "zip archive such as a PyTorch .pt": archive("archive/data.pkl"),
    "pickle such as a PyTorch .pt": pickle.dumps({"weight": [1.0]}, protocol=2),
    "Keras": archive("model.weights.h5"),
    "HDF5": b"\x89HDF\r\n\x1a\n",
    "not an ONNX model": b"<!DOCTYPE html>",
    "cut short": network().SerializeToString()[:40],
    "damaged": network().SerializeToString() * 2,
    "nest deeper than the limit of 64": nested_graphs(4000),
}


@pytest.mark.parametrize("cause", FILES)
def test_a_file_is_called_what_it_is(cause, tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(FILES[cause])
    assert cause in refusal(path)


def test_a_file_past_the_size_limit_is_not_read(tmp_path):
    path = save(network(), tmp_path)
    os.truncate(path, (2 << 30) + 1)
    assert "limit of 2048 MiB" in refusal(path)
    path.unlink()


DAMAGE = {
    "holds 12 bytes": lambda m: setattr(m.graph.initializer[0], "raw_data", bytes(12)),
    "negative dimension": lambda m: m.graph.initializer[0].dims.extend([-1, -1]),
    "elements in a tensor": lambda m: m.graph.initializer[0].dims.extend([0, 1 << 62]),
    "element type": lambda m: setattr(m.graph.initializer[0], "data_type", TensorProto.STRING),
    "defined twice": lambda m: m.graph.node.append(m.graph.node[0]),
    "no inputs": lambda m: m.graph.ClearField("input"),
    "no outputs": lambda m: m.graph.ClearField("output"),
    "no opset": lambda m: m.ClearField("opset_import"),
    "opset 99": lambda m: setattr(m.opset_import[0], "version", 99),
    "has no shape": lambda m: m.graph.input[0].type.tensor_type.ClearField("shape"),
    "holds bfloat16": lambda m: setattr(m.graph.input[0].type.tensor_type, "elem_type", 16),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_malformed_model_is_refused_with_its_cause(cause, tmp_path):
    model = network()
    DAMAGE[cause](model)
    assert cause in refusal(save(model, tmp_path))


@pytest.fixture
def folder(tmp_path):
    """A model's folder, beside one whose name starts alike."""
    for name in ("models", "models2"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "data").write_bytes(WEIGHTS.tobytes())
    inside = tmp_path / "models"
    (inside / "link").symlink_to("data")
    (inside / "link_out").symlink_to("../models2/data")
    (inside / "folder_out").symlink_to("../models2")
    (inside / "pointer").write_bytes(LFS_POINTER)
    os.mkfifo(inside / "pipe")
    return inside


def external(folder, **entries):
    model = network()
    weights = model.graph.initializer[0]
    weights.ClearField("raw_data")
    weights.data_location = TensorProto.EXTERNAL
    for key, value in entries.items():
        weights.external_data.add(key=key, value=str(value))
    return save(model, folder)


def test_external_data_may_be_linked_within_the_folder(folder):
    assert evaluate(external(folder, location="link"), [[1, 1]]).tolist() == [4, 6]


def test_external_data_may_not_have_an_absolute_path(folder):
    assert "absolute path" in refusal(external(folder, location=folder / "data"))


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"location": "../models2/data"}, "outside the model's folder"),
        ({"location": "link_out"}, "outside the model's folder"),
        ({"location": "folder_out/data"}, "outside the model's folder"),
        ({"location": "absent"}, "copied along with the model"),
        ({"location": "pipe"}, "not a regular file"),
        ({"location": "pointer"}, "Git LFS pointer"),
        ({"location": "data", "offset": 4}, "too short"),
        ({"location": "data", "offset": 10**30}, "too short"),
        ({"location": "data", "offset": -4}, "not a count of bytes"),
        ({"location": "data", "length": 8}, "the shape needs 16"),
    ],
)
def test_wrong_external_data(entries, cause, folder):
    message = refusal(external(folder, **entries))
    assert cause in message
    assert entries["location"] in message
