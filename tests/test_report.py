"""The report, as a browser shows it."""

import shutil

import numpy as np
import pandas as pd
import pytest
from matplotlib import colormaps
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_iris

import neurocomp as nc
from neurocomp.plot import report

HOSTILE = [
    "</script><script>window.ran=1</script>",
    '"><img src=x onerror="window.ran=1">',
    "<!--<script> {{ 7 * 7 }} ${window.ran=1}",
    "</title><b id=data>&amp;' 名前",
]


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def show(browser, tmp_path):
    """Open a page from a file. Any error in it, or request for anything else, fails the test."""
    page = browser.new_page(viewport={"width": 1400, "height": 2000}, offline=True)
    path, requests, errors = tmp_path / "report.html", set(), []
    page.on("request", lambda request: requests.add(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))

    def open_page(html):
        path.write_text(html, encoding="utf-8")
        page.goto(path.as_uri())
        page.locator("output:not(:empty)").first.wait_for(timeout=10_000)
        return page

    yield open_page
    page.close()
    assert not errors
    assert requests == {path.as_uri()}


@pytest.fixture(scope="module")
def iris():
    data = load_iris(as_frame=True)
    X = data.data.copy()
    X.iloc[::7, 1] = X.iloc[3] = np.nan
    return nc.SOM((4, 7), scale="std").fit(X), X, data.target_names[data.target]


def across(som, unit):
    """Where a hexagon's centre lies, as shares of the picture's width and height."""
    positions, margin = som.lattice_.positions, np.array([0.5, 3**-0.5])
    return (positions[unit] + margin) / (positions.max(axis=0) + 2 * margin)


def point(page, som, unit, view="heights"):
    box = page.locator(f"[data-view={view}] .map").first.bounding_box()
    return ([box["x"], box["y"]] + across(som, unit) * [box["width"], box["height"]]).tolist()


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def numbers(words):
    return [float(word.replace(",", "").replace("\N{EN DASH}", "nan")) for word in words]


@pytest.mark.parametrize(("view", "unit"), [("heights", 9), ("clusters", 27), ("plane", 14)])
def test_pointing_reads_one_unit_in_every_map(show, iris, view, unit):
    som, X, species = iris
    page = show(report(som, X, labels=species))
    page.mouse.move(*point(page, som, unit, view))
    height, cluster, hits, label, *planes = texts(page, "output")
    assert_allclose(float(height), som.umatrix().flat[unit], atol=0.01)
    assert cluster == f"cluster {som.cluster(X=X).flat[unit]}"
    assert int(hits.split()[0]) == som.hits(X).flat[unit]
    assert label.split()[0] == (som.unit_labels(X, species).flat[unit] or "\N{EN DASH}")
    assert_allclose(numbers(planes), som.weights_[unit], atol=0.01)
    (mark,) = {each.get_attribute("points") for each in page.locator(".hovered").all()}
    centre = np.mean([numbers(corner.split(",")) for corner in mark.split()], axis=0)
    assert_allclose(centre, som.lattice_.positions[unit], atol=1e-9)


def test_cells_have_their_values_colours(show, iris):
    som, X, _ = iris
    read = """(canvas, places) => places.map(([x, y]) =>
        [...canvas.getContext("2d")
            .getImageData(x * canvas.width, y * canvas.height, 1, 1).data])"""
    canvas = show(report(som, X)).locator("[data-view=plane] canvas").nth(2)
    pixels, values = canvas.evaluate(read, across(som, slice(None)).tolist()), som.weights_[:, 2]
    expected = colormaps["viridis"]((values - values.min()) / np.ptp(values), bytes=True)
    assert_allclose(pixels, expected, atol=5)


def test_a_click_shows_a_units_profile_and_rows(show, iris):
    som, X, species = iris
    page = show(report(som, X, labels=species, names=[f"plant {i}" for i in range(150)]))
    unit = som.predict(X)[70]  # a row with a gap
    page.mouse.click(*point(page, som, unit, "hits"))
    rows = [row for row in som.exemplars(X, 99).reshape(28, -1)[unit] if row >= 0]
    assert texts(page, "#unit-name") == [f"Unit {unit}"]
    assert_allclose(numbers(texts(page, "#profile .number")), som.weights_[unit], atol=0.01)
    cells = np.reshape(texts(page, "#rows td"), (len(rows), 7))
    assert cells[:, :2].tolist() == [[f"plant {row}", species[row]] for row in rows]
    assert_allclose([numbers(line) for line in cells[:, 3:]], X.iloc[rows])
    page.keyboard.press("ArrowUp" if unit >= 7 else "ArrowDown")
    assert texts(page, "#unit-name") == [f"Unit {unit - 7 if unit >= 7 else unit + 7}"]


def test_the_figures_are_the_maps_own(show, iris):
    som, X, species = iris
    page = show(report(som, X, labels=species, clusters=3))
    figures = numbers(text.rstrip("%") for text in texts(page, "#quality strong"))
    shares = [som.explained_variance(X), 1 - som.topographic_error(X), som.trustworthiness(X)]
    shares += [som.purity(X, species), np.mean(som.hits(X) > 0)]
    assert_allclose(figures, 100 * np.array(shares), atol=0.5)
    sizes = np.bincount(som.cluster(3, X=X).ravel(), som.hits(X).ravel())
    assert_allclose(numbers(texts(page, "#clusters td:nth-child(2)")), sizes)
    assert "no values: 1 row." in page.locator("header").inner_text()
    setosa = page.locator("#clusters tr", has_text="setosa").inner_text()
    assert "low petal length" in setosa


def test_hostile_names_stay_text(show, rng):
    X = pd.DataFrame(rng.normal(size=(40, 4)), columns=HOSTILE)
    labels, som = pd.Series(HOSTILE * 10, name=HOSTILE[1]), nc.SOM((1, 2)).fit(X)
    page = show(report(som, X, labels=labels, names=HOSTILE * 10, title=HOSTILE[3]))
    page.mouse.click(*point(page, som, 0))
    assert page.title() == texts(page, "h1")[0] == HOSTILE[3]
    assert texts(page, "#planes h3") == texts(page, "#profile .name") == HOSTILE
    assert texts(page, "#rows th")[1:] == [HOSTILE[1], "Distance", *HOSTILE]
    assert texts(page, "figure .key li") == sorted(HOSTILE)
    assert set(texts(page, "#rows td:not(.number)")) == set(HOSTILE)
    assert page.locator("img, b").count() == 0 and page.locator("script").count() == 2
    assert page.evaluate("window.ran") is None


def test_a_million_rows_on_50_by_50(show, rng):
    X = rng.random((1_000_000, 2), np.float32) @ rng.random((2, 20), np.float32)
    som = nc.SOM((50, 50), n_epochs=3).fit(X[:20_000])
    html = report(som, X, labels=X[:, 0] > 0.5)
    assert len(html.encode()) < 10_000_000
    page = show(html)
    page.mouse.click(*point(page, som, 1275))
    assert f"of its {som.hits(X).flat[1275]:,} rows" in texts(page, "#rows-name")[0]
    assert page.locator("*").count() < 2000  # what keeps it responsive


def test_the_size_has_a_bound_whatever_the_width_and_the_names(rng):
    X = sparse.random(8000, 500, 0.02, random_state=0)
    som = nc.SOM((30, 40), n_epochs=1).fit(X)
    names = [f"{row}{'<😀' * 200}" for row in range(8000)]
    html = report(som, X, labels=names, names=names, feature_names=names[-500:])
    assert len(html.encode()) < 10_000_000
    assert "the 166 that vary most" in html and "feature 1" not in html


@pytest.mark.parametrize(
    ("parameters", "change"),
    [
        ({"shape": (1, 1)}, lambda X: X[:1]),
        ({"shape": (3, 3)}, lambda X: 0 * X),
        ({"shape": 12, "topology": "ring"}, lambda X: X * 1e-30),
        ({"shape": 9, "topology": "line"}, lambda X: X[:, :1] * 1e30),
        ({"shape": (6, 3), "topology": "torus", "metric": "dot"}, sparse.csr_array),
    ],
)
def test_odd_maps_and_data(show, rng, parameters, change):
    X = change(rng.normal(size=(60, 3)))
    page = show(report(nc.SOM(**parameters).fit(X), X, labels=[None] * X.shape[0]))
    words = page.locator("body").inner_text().lower().replace("%", " ").split()
    assert not {"nan", "undefined", "inf", "infinity"} & set(words)
    assert page.locator("#rows td").count()


def test_labels_that_are_amounts_are_averaged(show, iris):
    som, X, _ = iris
    amounts, unit = np.arange(150.0), som.predict(X)[0]
    page = show(report(som, X, labels=amounts.astype(str), clusters=np.arange(28) % 3 - 1))
    page.mouse.move(*point(page, som, unit))
    shown = numbers(texts(page, "[data-view=means] output"))
    assert_allclose(shown, som.aggregate(X, amounts).flat[unit], atol=0.5)


def test_bad_input_is_named(iris):
    som, X, _ = iris
    for rows, options, message in [
        (X, {"labels": [1, 2]}, "labels has shape"),
        (X, {"names": [1, 2]}, "names has shape"),
        (X, {"clusters": 29}, "from 1 to 28"),
        (X * np.nan, {}, "Every row of X is empty"),
        (X.iloc[:, ::-1], {}, "out of place"),
    ]:
        with pytest.raises(ValueError, match=message):
            report(som, rows, **options)


def test_a_document_map_shows_keywords_and_is_searched(show):
    stories = ["ship harbour crew", "ship mast", "comet orbit", "comet constructor Café"] * 3
    names = [f"<b>{number}</b>" for number in range(len(stories))]
    atlas = nc.apps.DocumentMap((3, 4), n_regions=2, random_state=0).fit(stories)
    page = show(atlas.report(names=names))
    assert {"ship", "comet"} <= set(texts(page, "#clusters .trait"))
    page.fill("#query", "CAFÉ comet")
    assert texts(page, "#found") == ["Found in 6 documents."]
    assert set(texts(page, "#matches button")[:3]) == set(names[3::4])
    page.locator("#matches button").last.click()
    assert texts(page, "#unit-name") == [f"Unit {atlas.units_[2]}"]
    assert texts(page, "#keywords span") == atlas.unit_keywords_[atlas.units_[2]]
    page.fill("#query", "zebra __proto__")
    assert texts(page, "#found") == ["Found in 0 documents."]


def test_an_outlier_leaves_the_u_matrix_its_colours(show):
    X = load_iris().data.copy()
    X[0, 0] = 1000
    som = nc.SOM((8, 11)).fit(X)
    heights = som.umatrix()
    cells = nc.plot.umatrix(som, Figure().add_subplot()).collections[0]
    assert np.quantile(heights, 0.75) < cells.norm.vmax < 10 * np.median(heights) < heights.max()
    assert cells.colorbar.extend == "max"
    end = texts(show(report(som, X)), "[data-view=heights] .scale span")[-1]
    assert end[-1] == "+" and float(end[:-1]) == pytest.approx(cells.norm.vmax, abs=0.01)
