"""The HTML page in Chromium, used with keys and clicks. The lists in .ci/ install what it needs."""

import re
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

webdriver = pytest.importorskip("selenium.webdriver")
pytestmark = pytest.mark.skipif(
    not shutil.which("chromedriver"), reason="chromium-driver is not installed"
)
Keys = webdriver.Keys


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def load(self, milpc, *region, scripts=True):
        milpc("ir", "model.onnx", *region, "-o", "page.html")
        self.driver.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": not scripts})
        self.driver.get(Path("page.html").resolve().as_uri())

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def each(self, selector, expression):
        script = f"return [...document.querySelectorAll(arguments[0])].map(e => {expression})"
        return self.driver.execute_script(script, selector)

    def visible(self, selector):
        texts = self.each(selector, "e.checkVisibility() ? e.innerText : null")
        return [text.strip() for text in texts if text is not None]

    def nodes(self):
        return self.visible(".node .what > :first-child bdi")

    def blocks(self):
        return self.visible("#graph summary bdi")

    def press(self, *keys, shift=False):
        self.driver.switch_to.active_element.send_keys(Keys.SHIFT * shift, *keys)

    def search(self, text):
        self.find("#search").send_keys(Keys.ESCAPE, text)
        return self.nodes()

    def on_screen(self, selector):
        """Whether it is there and under nothing else, such as the search box."""
        point = "e.getBoundingClientRect().x + 99, e.getBoundingClientRect().y + 9"
        return self.each(selector, f"e.contains(document.elementFromPoint({point}))") == [True]


@pytest.fixture(scope="module")
def driver():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless", "no-sandbox", "disable-gpu", "disable-dev-shm-usage"):
        options.add_argument(f"--{flag}")
    options.add_argument("--window-size=1200,800")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    # Without a path, Selenium would download a driver.
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as chrome:
        yield chrome


@pytest.fixture
def browser(driver):
    yield Browser(driver)
    # A script's errors land here, and so does whatever the page's policy had to block.
    assert driver.get_log("browser") == []


def save(nodes, shape, weights=(), output_shape=None):
    x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape)
    y = helper.make_tensor_value_info(nodes[-1].output[0], onnx.TensorProto.FLOAT, output_shape)
    opsets = [helper.make_opsetid("", 13), helper.make_opsetid("ai.onnx.ml", 3)]
    graph = helper.make_graph(nodes, "g", [x], [y], weights)
    onnx.save(helper.make_model(graph, opset_imports=opsets), "model.onnx")


def save_chain(operators_and_names):
    nodes = [
        helper.make_node(operator, [f"t{i - 1}" if i else "x"], [f"t{i}"], name=name)
        for i, (operator, name) in enumerate(operators_and_names)
    ]
    save(nodes, [2])


def save_residual(scoped=True):
    """Four stages of four residual blocks, named as PyTorch's two exporters do."""
    nodes = []

    def add(scope, operator, *inputs, **attributes):
        name = f"{scope}/{operator}" if scoped else f"node_{len(nodes)}"
        nodes.append(helper.make_node(operator, inputs, [name], name=name, **attributes))
        return name

    value = add("/stem", "Relu", "x")
    for stage, block in np.ndindex(4, 4):
        scope = f"/layer{stage}/layer{stage}.{block}"
        inner = add(
            f"{scope}/act1", "Relu", add(f"{scope}/conv1", "Conv", value, "w", pads=[1] * 4)
        )
        inner = add(f"{scope}/conv2", "Conv", inner, "w", pads=[1] * 4)
        value = add(f"{scope}/act2", "Relu", add(scope, "Add", inner, value))
    weights = np.random.default_rng(0).normal(0, 0.1, (2, 2, 3, 3))
    save(nodes, [1, 2, 4, 4], [numpy_helper.from_array(np.float32(weights), "w")])


STAGES = [f"/layer{stage}" for stage in range(4)]


@pytest.mark.parametrize("scripts", [True, False])
def test_scopes_fold(milpc, browser, scripts):
    save_residual()
    browser.load(milpc, scripts=scripts)
    assert browser.find("#search").is_displayed() == scripts
    assert (browser.nodes(), browser.blocks()) == (["x", "/stem/Relu"], STAGES)
    browser.find("#graph summary").click()
    assert browser.blocks()[1:5] == [f"/layer0/layer0.{block}" for block in range(4)]
    browser.press(Keys.TAB)
    browser.press(Keys.ENTER)
    inside = ["conv1/Conv", "act1/Relu", "conv2/Conv", "Add", "act2/Relu"]
    assert browser.nodes()[2:] == [f"/layer0/layer0.0/{name}" for name in inside]


def test_without_scopes_residual_blocks_and_long_runs_fold(milpc, browser):
    save_residual(scoped=False)
    browser.load(milpc)
    assert browser.blocks() == ["branch"] * 16
    browser.find("#graph summary").click()
    assert browser.nodes() == ["x", *(f"node_{i}" for i in range(6))]
    browser.find("#unfold").click()
    assert len(browser.nodes()) == 82
    browser.find("#fold").click()
    assert len(browser.nodes()) == 2
    save_chain([("Tanh", f"unit{i}") for i in range(255)])
    browser.load(milpc)
    assert browser.blocks() == ["run"] * 16
    assert "These are the first 200 of 255 smooth nodes." in browser.visible("#smooth p")
    assert all(browser.each("a", "!!document.querySelector(e.hash)"))


def test_edges_meet_from_row_to_row(milpc, browser):
    save_residual()
    browser.load(milpc)
    crossings = """e.checkVisibility() && getComputedStyle(e.parentNode).display != 'none' &&
        [0.3, 47.7].map(y => [0, -24, -36].filter(x => e.isPointInStroke(new DOMPoint(x, y))))"""
    for click in ("#graph summary", "#graph details details summary", "#unfold"):
        browser.find(click).click()
        tops, bottoms = zip(*filter(None, browser.each(".row path", crossings)), strict=True)
        assert tops[1:] == bottoms[:-1]
        assert all(tops[1:])
    assert [0, -24] in tops


def test_search_filters_and_opens_blocks(milpc, browser):
    save_residual()
    browser.load(milpc, "--box=-1:1", "--bounds", "ibp")
    assert browser.search("LAYER2.1 conv") == [f"/layer2/layer2.1/conv{i}/Conv" for i in (1, 2)]
    assert browser.blocks() == ["/layer2", "/layer2/layer2.1"]
    assert browser.find("#count").text == "2 of 82 nodes"
    assert browser.search("%1") == ["/stem/Relu"]
    assert browser.search("softmax") == browser.blocks() == []
    assert browser.find("#count").text == "No node matches"
    assert browser.search("") == ["x", "/stem/Relu"]
    assert browser.blocks() == STAGES

    browser.search("softmax")
    browser.find("#binaries tr:last-child a").click()
    assert browser.on_screen("#n81:target")


def test_search_by_keys_alone(milpc, browser):
    save_residual(scoped=False)
    browser.load(milpc)
    assert browser.search("Add") == browser.search("affine") != []
    browser.load(milpc)
    browser.press("/")
    browser.press("affine", Keys.ENTER, Keys.ENTER)
    assert browser.on_screen("#n10.current")
    browser.press(Keys.ENTER, Keys.ENTER, shift=True)
    assert browser.find("#count").text == "Match 16 of 16"
    assert browser.on_screen("#n80.current")
    browser.press(Keys.ESCAPE)
    assert browser.on_screen("#n80:target")
    assert browser.nodes() == ["x", "node_0", *(f"node_{i}" for i in range(76, 81))]


def test_names_stay_text(milpc, browser):
    scope = "<img src=x onerror=alert(1)>'`${alert(2)}<!--&lt;(["
    names = [f"{scope}/</script><script>alert(3)", f"{scope}/a</summary></details>", "//", "/"]
    save_chain([("Tanh", name) for name in names])
    browser.load(milpc, "--box=-1:1")
    assert browser.nodes() == ["x", *names]
    assert browser.blocks() == [scope]
    assert browser.visible("#smooth bdi") == names
    assert browser.each("script, img", "e.tagName") == ["SCRIPT"]
    assert browser.search("([/</script>") == names[:1]
    assert browser.search(".*") == []


def save_trees(count, splits, leaves, name="forest"):
    """Equal trees, whose node i has the children 2i + 1 and 2i + 2."""
    rows = [(*split, 2 * i + 1, 2 * i + 2) for i, split in enumerate(splits)]
    rows += [("LEAF", 0, 0.0, 0, 0)] * len(leaves)
    keys = ("modes", "featureids", "values", "truenodeids", "falsenodeids")
    lists = {f"nodes_{key}": [row[k] for row in rows] * count for k, key in enumerate(keys)}
    node = helper.make_node(
        *("TreeEnsembleRegressor", ["x"], ["y"], name),
        domain="ai.onnx.ml",
        n_targets=1,
        nodes_treeids=np.repeat(range(count), len(rows)).tolist(),
        nodes_nodeids=list(range(len(rows))) * count,
        target_treeids=np.repeat(range(count), len(leaves)).tolist(),
        target_nodeids=list(range(len(splits), len(rows))) * count,
        target_ids=[0] * len(leaves) * count,
        target_weights=leaves * count,
        **lists,
    )
    save([node], [1, 3])


def test_a_tree_shows_its_thresholds_and_leaves(milpc, browser):
    splits = [("BRANCH_LEQ", 2, 0.1), ("BRANCH_LT", 0, 0.5), ("BRANCH_EQ", 1, 3.0)]
    save_trees(2, splits, [1.0, -2.5, 3.0, 4.0], name="<img src=x>")
    browser.load(milpc, "--box=0:0.25,0:5,0:1")
    assert browser.visible("#trees bdi") == ["<img src=x>"]
    assert browser.visible(".tree > ul")[0].splitlines() == [
        *("X_2 ≤ 0.1", "X_0 < 0.5 → 1", "X_0 ≥ 0.5 → -2.5"),
        *("X_2 > 0.1", "X_1 ∉ {3} → 4", "X_1 ∈ {3} → 3"),
    ]
    assert browser.visible(".unreached") == ["X_0 ≥ 0.5 → -2.5"]
    browser.find(".tree + .tree summary").click()
    assert len(browser.visible(".tree > ul")) == 2


def test_a_large_ensemble_says_what_is_left_out(milpc, browser):
    splits = [("BRANCH_LEQ", i % 3, float(i)) for i in range(1023)]
    save_trees(40, splits, [float(i) for i in range(1024)])
    browser.load(milpc)
    assert Path("page.html").stat().st_size < 500_000
    assert browser.visible(".tree summary")[0] == "Tree 0 1024 leaves, cut off after 8 levels"
    assert browser.visible(".tree li small") == ["… 4 leaves left out"] * 256
    assert "These are the first 16 of 40 trees." in browser.visible("#trees p")


def drawn_curve(browser):
    (path,) = browser.each(".curve", "e.getAttribute('d')")
    across, down = np.array(re.findall(r"([\d.]+),([\d.]+)", path), float).T
    return across / across.max(), (down.max() - down) / np.ptp(down)


def test_a_curve_is_drawn_over_its_arguments(milpc, browser):
    save_chain([("Tanh", "squash")])
    browser.load(milpc, "--box=-1:0,0.5:3")
    assert browser.visible("figcaption div") == ["Arguments -1 to 3", "Widest argument 0.5 to 3"]
    across, up = drawn_curve(browser)
    values = np.tanh(4 * across - 1)
    assert up == pytest.approx((values - values.min()) / np.ptp(values), abs=0.002)

    # A wave that is faster than the samples fills the plot.
    save_chain([("Sin", "wave")])
    browser.load(milpc, "--box=0:1000")
    assert set(drawn_curve(browser)[1][:-1]) == {0, 1}

    save_chain([("Reciprocal", "pole")])
    browser.load(milpc, "--box=-2:-1,1:4")
    assert browser.each("#smooth text", "e.textContent") == ["1", "4"]


def test_a_product_shows_its_factors(milpc, browser):
    save([helper.make_node("Exp", ["x"], ["e"]), helper.make_node("Div", ["x", "e"], ["y"])], [1])
    browser.load(milpc, "--box=1:2")
    lines = browser.visible("#d2 figcaption")[0].splitlines()
    assert lines[:3] == ["Each element is a / b", "a from 1 to 2", "b from 2.718 to 7.389"]
