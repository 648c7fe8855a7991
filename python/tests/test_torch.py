import copy
import threading

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.utils import prune

import milpc


class Lambda(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *arguments):
        return self.function(*arguments)


def cnn():
    torch.manual_seed(0)
    return nn.Sequential(
        nn.Conv2d(3, 4, 3),
        nn.BatchNorm2d(4),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Dropout(),
        nn.Linear(8, 3),
    )


def test_a_pruned_module_in_training_is_read_as_in_evaluation_and_left_alone():
    module = cnn()
    prune.l1_unstructured(module[0], "weight", 0.5)
    x = torch.rand(3, 4, 6)
    module(torch.rand(5, 3, 4, 6))
    module[2].eval()
    state, modes = copy.deepcopy(module.state_dict()), [m.training for m in module.modules()]
    random = torch.get_rng_state()

    y = milpc.evaluate(module, x)
    assert [m.training for m in module.modules()] == modes
    assert all(torch.equal(value, state[name]) for name, value in module.state_dict().items())
    assert torch.equal(torch.get_rng_state(), random)
    assert y == pytest.approx(module.eval()(x[None]).detach().numpy()[0], abs=1e-5)


def test_bounds_may_have_the_batch_axis_but_not_swapped_axes():
    module, x = cnn().double().eval(), torch.rand(1, 3, 4, 6).double()
    enclosure = milpc.bounds(module, (x, x))
    assert enclosure.lower == pytest.approx(module(x).detach().numpy()[0], abs=1e-9)
    swapped = x.permute(0, 2, 3, 1)
    with pytest.raises(milpc.Error, match="shape"):
        milpc.bounds(milpc.Network(module, example=x), (swapped, swapped))


def test_an_example_gives_several_arguments():
    module = Lambda(lambda a, b: (torch.relu(a - b[:, :2]), b.amax(1)))
    network = milpc.Network(module, example=(torch.zeros(1, 2), np.zeros((1, 3))))
    assert milpc.evaluate(network, [5, 1, 2, 3, 4]) == pytest.approx([3, 0, 4])


@pytest.mark.parametrize(
    ("module", "shape", "cause"),
    [
        (nn.Linear(2, 1), (), "example="),
        (nn.Linear(2, 1), (3,), "fails on the shape"),
        (Lambda(lambda x: x[:, :1]), (1, 3), "may or may not"),
        (Lambda(lambda x: x if x.sum() > 0 else -x), (2,), "cannot export"),
        (nn.AvgPool2d(2, divisor_override=1), (2, 2, 2), "another function"),
        (nn.Sequential(nn.AvgPool2d(2, divisor_override=1), nn.Tanh()), (2, 2, 2), "another"),
        (Lambda(lambda x: x.median(1).values), (3,), "cannot export.*median"),
        (nn.Tanh(), (2,), "Tanh"),
        (nn.MaxPool2d(2, ceil_mode=True), (2, 3, 3), "ceil_mode"),
    ],
)
def test_refusals(module, shape, cause):
    with pytest.raises(milpc.Error, match=cause):
        milpc.bounds(module, (-np.ones(shape), np.ones(shape)))


def test_rounding_in_the_module_is_not_blamed_on_its_export():
    assert milpc.evaluate(Lambda(lambda x: (x + 1e6) - 1e6), [0.3]) == pytest.approx([0.3])


def test_normalized_and_positive_weights_and_sorting_are_read():
    class Odd(nn.Module):
        def __init__(self):
            super().__init__()
            self.first = nn.utils.parametrizations.weight_norm(nn.Linear(3, 6))
            self.weight = nn.Parameter(torch.randn(6, 2))

        def forward(self, x):
            groups = self.first(x).reshape(1, 2, 3).sort(-1).values
            return groups.flatten(1) @ nn.functional.softplus(self.weight)

    module, x = Odd(), torch.randn(3)
    assert milpc.evaluate(module, x) == pytest.approx(module(x[None]).detach()[0], abs=1e-5)


def test_eps_and_clip_may_differ_by_channel():
    center, eps = torch.zeros(2, 3, 3), np.array([0.1, 0.5]).reshape(2, 1, 1)
    ball = milpc.Ball(center, eps, clip=(np.array([-1, -0.2]).reshape(2, 1, 1), 1))
    enclosure = milpc.bounds(nn.Flatten(), ball)
    assert enclosure.lower.tolist() == [-0.1] * 9 + [-0.2] * 9
    assert enclosure.upper.tolist() == [0.1] * 9 + [0.5] * 9


def test_another_thread_keeps_training_the_module():
    module, x = cnn(), torch.rand(2, 3, 4, 6)
    stop, failures, steps = threading.Event(), [], []

    def train():
        while not stop.wait(0.001):
            try:
                module(x).sum().backward()
                steps.append(module.training)
            except Exception as failure:
                failures.append(failure)

    thread = threading.Thread(target=train)
    thread.start()
    try:
        best = milpc.optimize(module, milpc.Ball(x[0], 0.01), minimize="Y_0", method="milp")
    finally:
        stop.set()
        thread.join()
    assert not failures[:1] and steps and all(steps)
    assert best.status == "optimal"


def test_the_exporters_unoptimized_graph_is_read():
    torch.manual_seed(0)
    module = nn.Sequential(
        nn.ReflectionPad2d(1),
        nn.Conv2d(2, 4, 3, padding="same", bias=False),
        nn.ReLU6(),
        nn.Upsample(scale_factor=2),
        nn.PReLU(),
        nn.AvgPool2d(2),
        nn.ConvTranspose2d(4, 4, 2),
        nn.LeakyReLU(),
        nn.PixelShuffle(2),
        nn.ZeroPad2d(1),
        Lambda(lambda x: torch.cat([x.clamp(min=0), 1 - x.abs() / 2, x.flip(2)], 1)[..., 1:]),
        nn.AdaptiveAvgPool2d(1),
        Lambda(lambda x: x.view(x.size(0), -1)),
        nn.BatchNorm1d(3),
        nn.Linear(3, 2, bias=False),
    ).eval()
    x = torch.randn(1, 2, 3, 3)
    y = milpc.evaluate(milpc.to_onnx(module, x), x)
    assert y == pytest.approx(module(x).detach().numpy()[0], abs=1e-5)


def test_a_batch_follows_a_modules_weights_and_resumes():
    def checkpoints():
        module = nn.Linear(1, 2)
        for weights in ([1.0, 0.0], [0.0, 1.0]):
            module.load_state_dict({"weight": torch.tensor([weights]).T, "bias": torch.zeros(2)})
            yield milpc.Instance(module, milpc.Box([1], [2], label=0))

    results = milpc.batch(checkpoints(), "results.csv")
    assert [result.verdict for result in results] == ["unsat", "sat"]
    assert milpc.batch(checkpoints(), "results.csv", on_result=pytest.fail) == results
