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
        (Lambda(torch.atan), (2,), "Atan"),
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
    enclosure = milpc.bounds(nn.Flatten(), ball, real=True)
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


def exported_with(extra, function=lambda x: x):
    """A module whose export has a term that it lacks itself."""
    return Lambda(
        lambda x: function(x) + extra(x) if torch.compiler.is_exporting() else function(x)
    )


def bump(x):
    """Zero, except between 499 and 501."""
    return torch.relu(1 - (x - 500).abs())


def vnnlib(assertion):
    declared = "(declare-const X_0 Real) (declare-const Y_0 Real)"
    return milpc.Property(text=f"{declared} (assert {assertion}) (assert (>= Y_0 0))")


def between(lower, upper):
    return f"(and (>= X_0 {lower}) (<= X_0 {upper}))"


def test_an_export_is_checked_where_the_question_looks():
    module, example = exported_with(bump), torch.zeros(1, 1)
    network = milpc.Network(module, example=example)
    assert milpc.bounds(module, ([0], [1])).upper == pytest.approx([1])
    assert milpc.verify(network, vnnlib(between(0, 1))).verdict == "sat"
    assert milpc.evaluate(milpc.Network(module, mean=500), [500.5]) == pytest.approx([0.5])
    for ask in (
        lambda: milpc.evaluate(module, [500]),
        lambda: milpc.bounds(network, (499, 500)),
        lambda: milpc.compile(module, milpc.Ball([500], 0.1)),
        lambda: milpc.optimize(module, ([0], [500]), maximize="Y_0"),
        lambda: milpc.verify(network, vnnlib(f"(or {between(0, 1)} {between(499, 500)})")),
        lambda: milpc.bounds(milpc.Network(module, mean=-4, std=0.01), ([0.99], [1])),
        lambda: milpc.to_onnx(module, example + 500),
        lambda: milpc.to_onnx(module, example, region=(499, 500)),
    ):
        with pytest.raises(milpc.Error, match="another function"):
            ask()


def test_an_export_is_checked_as_far_as_the_radius_reaches():
    def scores(x):
        return torch.cat([600 - x, x - 600], 1)

    module = exported_with(lambda x: torch.relu(x - 450), scores)
    with pytest.raises(milpc.Error, match="another function"):
        milpc.radius(module, [0])


@pytest.mark.parametrize("offset", [1e4, 1e9])
def test_an_offset_or_a_large_neighbour_hides_no_wrong_export(offset):
    shifted = exported_with(lambda x: x / 100, lambda x: x + offset)
    beside = exported_with(lambda x: x * torch.tensor([0, 0.01]), lambda x: x * weights)
    weights = torch.tensor([offset, 1])
    pool = nn.Sequential(nn.AvgPool2d(2, divisor_override=3), Lambda(lambda x: x + offset))
    for module, shape in ((shifted, 2), (beside, 2), (pool, (2, 2, 2))):
        with pytest.raises(milpc.Error, match="another function"):
            milpc.bounds(module, (np.zeros(shape), np.full(shape, 0.01)))


def test_a_divisor_that_changes_nothing_is_read():
    assert milpc.evaluate(nn.AvgPool2d(2, divisor_override=4), np.ones((2, 2, 2))).tolist() == [
        1,
        1,
    ]


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64])
def test_honest_noise_is_not_refused(dtype):
    torch.manual_seed(1)
    module = nn.Sequential(
        Lambda(lambda x: (x - 1000.1) * 0.1),
        nn.utils.parametrizations.weight_norm(nn.Linear(4, 30)),
        nn.BatchNorm1d(30),
        nn.LeakyReLU(0.1),
        nn.Linear(30, 2),
        Lambda(lambda y: torch.cat([y + 3000.7, y * 0.1 * 10 - y, y], 1)),
    ).to(dtype)
    for center in (torch.zeros(4), 1000 + torch.randn(4)):
        for eps in (0, 1e-6, 1e-3, 1, 1e3):
            assert not milpc.bounds(module, milpc.Ball(center, eps), bounds="ibp").empty


def test_a_float64_module_keeps_its_python_numbers():
    module = nn.Sequential(
        Lambda(lambda x: (x + 100000001.3 - 100000000.0) * 0.1),
        nn.BatchNorm1d(3, eps=0.3),
        nn.LeakyReLU(0.2),
        nn.Hardtanh(-0.7, 0.9),
        nn.LeakyReLU(),
        nn.Hardsigmoid(),
    )
    module, x = module.double().eval(), torch.tensor([[-9.0, 0.5, 99.0]]).double()
    assert milpc.evaluate(module, x[0]) == pytest.approx(module(x).detach()[0], rel=1e-13, abs=0)


def test_a_float64_number_that_onnx_cannot_hold_is_refused():
    x = torch.ones(1, 1).double()
    module = Lambda(lambda x: torch.addmm(x, x, torch.ones(1, 1).double(), alpha=0.1))
    with pytest.raises(milpc.Error, match="only in float32"):
        milpc.evaluate(milpc.Network(module, example=x), x)


def test_a_module_is_exported_again_just_when_its_function_changes(monkeypatch):
    exports, translate = [], torch.onnx.export
    monkeypatch.setattr(
        torch.onnx, "export", lambda *a, **k: exports.append(1) or translate(*a, **k)
    )
    gains = [1.5]
    module = nn.Sequential(nn.Linear(1, 1), nn.Sequential(nn.LeakyReLU(0.25)))
    module.append(Lambda(lambda x: x * gains[0] + module.shift))
    module.shift = torch.zeros(1)
    nn.init.ones_(module[0].weight)
    changes = [
        lambda: None,
        lambda: setattr(module[1][0], "negative_slope", 0.5),
        lambda: module[0].weight.data.mul_(2),
        lambda: gains.insert(0, 3.0),
        lambda: module.shift.add_(1),
        lambda: module[0].register_forward_hook(lambda _, x, y: y - 1),
    ]
    for count, change in enumerate(changes, 1):
        change()
        for _ in range(2):
            assert milpc.evaluate(module, [-3]) == pytest.approx(
                [module(-3 * torch.ones(1)).item()]
            )
        assert len(exports) == count


def test_a_modules_arguments_are_matched_by_name():
    class Difference(nn.Module):
        def forward(self, first, second):
            return first - second

    network = milpc.Network(Difference(), example=(torch.zeros(1, 2), torch.zeros(1, 2)))
    assert milpc.evaluate(network, {"second": [1, 2], "first": 5}).tolist() == [4, 3]


def test_a_module_that_is_cut_short_is_checked():
    honest = nn.Sequential(nn.Linear(1, 2), nn.Tanh())
    assert milpc.evaluate(milpc.Network(honest, outputs="linear"), [2]) == pytest.approx(
        honest[0](torch.tensor([2.0])).detach(), abs=1e-6
    )
    with pytest.raises(milpc.Error, match="another function"):
        milpc.evaluate(milpc.Network(exported_with(bump, torch.tanh), outputs="sub"), [500])


def test_a_batch_follows_a_modules_attributes():
    module = nn.Sequential(nn.LeakyReLU(), Lambda(lambda x: torch.cat([x, x * 0 - 1], 1)))

    def instances():
        for slope in (0.01, 0.9):
            module[0].negative_slope = slope
            yield milpc.Instance(module, milpc.Box([-2], [1], label=0))

    results = milpc.batch(instances(), "results.csv")
    assert [result.verdict for result in results] == ["unsat", "sat"]
    assert milpc.batch(instances(), "results.csv", on_result=pytest.fail) == results


def test_a_batch_checks_an_export_in_each_region():
    network = milpc.Network(exported_with(bump), example=torch.zeros(1, 1))
    near, absent, far = vnnlib(between(0, 1)), "absent.vnnlib", vnnlib(between(499, 500))
    results = milpc.batch(milpc.Instance(network, region) for region in (near, absent))
    assert [result.verdict for result in results] == ["sat", "error"]
    with pytest.raises(milpc.Error, match="another function"):
        milpc.batch(milpc.Instance(network, region) for region in (near, far))


class Sequence(nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer, self.head = layer, nn.Linear(4, 1)

    def forward(self, x):
        y = self.layer(x)
        return self.head((y[0] if isinstance(y, tuple) else y)[:, -1])


@pytest.mark.parametrize(
    "layer",
    [
        lambda: nn.GRU(4, 4, batch_first=True),
        lambda: nn.TransformerEncoderLayer(4, 2, 4, activation="gelu", batch_first=True),
    ],
)
def test_a_smooth_module_is_bounded(layer):
    torch.manual_seed(0)
    module, center = Sequence(layer()).eval(), torch.randn(2, 4)
    found = milpc.bounds(module, (center - 0.01, center + 0.01))
    y = module(center + 0.01 * torch.randn(200, 2, 4).sign()).detach()
    assert found.lower <= y.min().item() and y.max().item() <= found.upper < found.lower + 0.2


def test_a_smooth_module_compiles_within_a_tolerance():
    with pytest.raises(milpc.Error, match="tolerance"):
        milpc.compile(nn.Tanh(), ([-1.0], [2.0]))
    program = milpc.compile(nn.Tanh(), ([-1.0], [2.0]), tolerance=0.01)
    assert 0 < program.error <= 0.01 and program.smooth_binaries == program.binaries > 0
