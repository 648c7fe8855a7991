"""Trains a small CNN on 8 × 8 digits, and writes it and its properties beside this script.

Needs torch, onnxscript and scikit-learn. The images are scikit-learn's copy of "Optical Recognition
of Handwritten Digits" by E. Alpaydin and C. Kaynak (UCI Machine Learning Repository).
"""

from pathlib import Path

import onnx
import torch
from sklearn.datasets import load_digits
from torch import Tensor, nn

FOLDER = Path(__file__).parent
TRAINING_IMAGES = 1500
SAVED_SAMPLES = 40
DIGIT = 3
CLASSES = 10
SIDE = 8


def train(images: Tensor, labels: Tensor) -> nn.Module:
    model = nn.Sequential(
        nn.Conv2d(1, 6, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(96, 24),
        nn.ReLU(),
        nn.Linear(24, CLASSES),
    )
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=1e-3)
    for _ in range(40):
        for batch in torch.randperm(len(images)).split(100):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images[batch]), labels[batch]).backward()
            optimizer.step()
    return model.eval()


def export(model: nn.Module, image: Tensor, path: Path) -> None:
    torch.onnx.export(
        model, (image,), path, input_names=["image"], output_names=["scores"], external_data=False
    )
    # The exporter's notes hold stack traces, with the paths of whoever ran it.
    exported = onnx.load(path)
    for node in exported.graph.node:
        node.ClearField("metadata_props")
    onnx.save(exported, path)


def write_half_copy(path: Path) -> None:
    """The model with its weights rounded to float16, as it might be stored on a small device."""
    model = onnx.load(FOLDER / "digits.onnx")
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            rounded = onnx.numpy_helper.to_array(tensor).astype("float16").astype("float32")
            tensor.CopyFrom(onnx.numpy_helper.from_array(rounded, tensor.name))
    onnx.save(model, path)


def assertions(pixels: list[float], eps: float, inputs: list[str], outputs: list[str]) -> list[str]:
    """An image within eps of the pixels, for which another class scores as high as DIGIT."""
    box = [
        f"(assert (and (>= {x} {max(0, pixel - eps):.4f}) (<= {x} {min(1, pixel + eps):.4f})))"
        for x, pixel in zip(inputs, pixels, strict=True)
    ]
    rivals = [f"  (>= {y} {outputs[DIGIT]})" for y in outputs if y != outputs[DIGIT]]
    return [*box, "(assert (or", *rivals, "))"]


def write_property(path: Path, eps: float, lines: list[str]) -> None:
    question = f"; Can changing each pixel of digit.txt by up to {eps} hide that it is a {DIGIT}?"
    path.write_text("\n".join([question, *lines, ""]))


def write_properties(pixels: list[float]) -> None:
    inputs = [f"X_{i}" for i in range(SIDE * SIDE)]
    outputs = [f"Y_{j}" for j in range(CLASSES)]
    head = [f"(declare-const {name} Real)" for name in inputs + outputs]
    for name, eps in (("holds", 0.05), ("fails", 0.2)):
        write_property(
            FOLDER / f"{name}.vnnlib", eps, head + assertions(pixels, eps, inputs, outputs)
        )

    inputs = [f"X[0,0,{row},{column}]" for row in range(SIDE) for column in range(SIDE)]
    outputs = [f"Y[0,{j}]" for j in range(CLASSES)]
    head = [
        "(vnnlib-version <2.0>)",
        "(declare-network digits",
        f"  (declare-input X float32 [1,1,{SIDE},{SIDE}])",
        f"  (declare-output Y float32 [1,{CLASSES}]))",
    ]
    write_property(FOLDER / "query.vnnlib", 0.05, head + assertions(pixels, 0.05, inputs, outputs))


def write_samples(images: list[list[float]], labels: list[int]) -> None:
    header = [*(f"p{i}" for i in range(len(images[0]))), "label"]
    rows = [[f"{v:g}" for v in (*x, y)] for x, y in zip(images, labels, strict=True)]
    (FOLDER / "held_out.csv").write_text("".join(",".join(row) + "\n" for row in [header, *rows]))


def main() -> None:
    torch.manual_seed(0)
    digits = load_digits()
    images = torch.tensor(digits.images, dtype=torch.float32).unsqueeze(1) / 16
    labels = torch.tensor(digits.target)
    model = train(images[:TRAINING_IMAGES], labels[:TRAINING_IMAGES])

    images, labels = images[TRAINING_IMAGES:], labels[TRAINING_IMAGES:]
    right = model(images).argmax(1) == labels
    print(f"{int(right.sum())} of {len(labels)} held-out digits are read correctly")

    write_samples(images[:SAVED_SAMPLES].flatten(1).tolist(), labels[:SAVED_SAMPLES].tolist())

    image = images[right & (labels == DIGIT)][:1]
    export(model, image, FOLDER / "digits.onnx")
    write_half_copy(FOLDER / "digits_half.onnx")
    rows = [" ".join(f"{pixel:.4f}" for pixel in row) + "\n" for row in image[0, 0].tolist()]
    (FOLDER / "digit.txt").write_text("".join(rows))
    write_properties(image.flatten().tolist())


if __name__ == "__main__":
    main()
