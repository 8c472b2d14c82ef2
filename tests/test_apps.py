"""Tours, image compression, document maps and hierarchies, and their commands."""

from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits, load_sample_image
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline, make_union

import neurocomp as nc
from neurocomp import apps
from neurocomp.cli import main

pytestmark = pytest.mark.filterwarnings("always::UserWarning")

FAUSETT = np.array([
    (0.4000, 0.4439), (0.2439, 0.1463), (0.1707, 0.2293), (0.2293, 0.7610), (0.5171, 0.9414),
    (0.8732, 0.6536), (0.6878, 0.5219), (0.8488, 0.3609), (0.6683, 0.2536), (0.6195, 0.2634),
])  # fmt: skip
TOPICS = {
    "sea": ["ship", "harbour", "sail", "anchor", "wave", "tide", "crew", "mast"],
    "food": ["bread", "cheese", "soup", "oven", "flour", "onion", "salt", "butter"],
    "sky": ["star", "planet", "orbit", "comet", "moon", "galaxy", "nebula", "eclipse"],
}
TSPLIB = "NAME: GEOFF\nTYPE: TSP\nDIMENSION: 3\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n"
TSPLIB += "1 0 0\n2 3 0\n3 3 4.2\nEOF\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(command, status=0):
        assert main(command.split()) == status, capsys.readouterr().err
        said = capsys.readouterr()
        return said.out + said.err

    return run


@pytest.fixture
def corpus(rng):
    topics = np.repeat(list(TOPICS), 30)
    return [" ".join(["The", *rng.choice(TOPICS[topic], 6)]) for topic in topics], topics


# Tours


@pytest.mark.parametrize(("size", "offset"), [(1, 0), (1e-9, 0), (1e6, 1e12)])
def test_the_textbook_tour_is_optimal(size, offset):
    tour = apps.solve_tsp(FAUSETT * size + offset, 0)
    assert "".join("ABCDEFGHIJ"[i] for i in tour.order) in ("ADEFGHIJBC", "ACBJIHGFED")
    assert tour.length / size == pytest.approx(2.690671, abs=1e-6)


@pytest.mark.parametrize("shape", [(1, 2), (2, 2), (3, 2), (4, 2), (6, 1), (6, 3)])
def test_small_tours_match_brute_force(shape, rng):
    cities = rng.random(shape)
    trips = (cities[[0, *rest, 0]] for rest in permutations(range(1, len(cities))))
    best = min(np.linalg.norm(np.diff(trip, axis=0), axis=1).sum() for trip in trips)
    assert apps.solve_tsp(cities, 0).length == pytest.approx(best)


def test_repeated_cities_and_a_far_one_cost_nothing_more(rng):
    assert apps.solve_tsp(np.repeat(FAUSETT, 3, 0), 0).length == pytest.approx(2.690671, abs=1e-6)
    assert apps.solve_tsp(np.ones((9, 2))).length == 0
    cities = rng.random((60, 2))
    with_far = apps.solve_tsp([*cities, (1e9, 0)], 0, n_tries=3).length
    assert with_far - 2e9 < 1.1 * apps.solve_tsp(cities, 0, n_tries=3).length


def test_a_seed_fixes_the_tour(rng):
    cities = rng.random((800, 2))
    first, second = (apps.solve_tsp(cities, 3, n_tries=1, n_jobs=n) for n in (1, 2))
    assert_array_equal(first.order, second.order)


def test_great_circles_cross_the_date_line():
    equator = [(0, longitude) for longitude in (170, -10, -170, 90, 10, -90)]
    tour = apps.solve_tsp(equator, 0, metric="great-circle")
    assert tour.length == pytest.approx(2 * np.pi * 6371.009)


@pytest.mark.parametrize(
    ("metric", "leg"), [("EUC_2D", 5), ("CEIL_2D", 6), ("MAN_2D", 7), ("MAX_2D", 4), ("ATT", 2)]
)
def test_tsplib_rounds_each_leg(metric, leg):
    assert apps.tour_length([(0, 0), (3, 4.2)], [0, 1], metric) == 2 * leg


@pytest.mark.parametrize(
    ("name", "length"), [("att48", 10628), ("berlin52", 7542), ("ulysses22", 7013)]
)
def test_the_optimal_tours_have_their_published_lengths(reference_data, name, length):
    cities, metric = apps.read_tsplib(reference_data / f"tsp/{name}.tsp")
    stops = (reference_data / f"tsp/{name}.opt.tour").read_text().split("TOUR_SECTION")[1].split()
    assert apps.tour_length(cities, np.array(stops[: len(cities)], int) - 1, metric) == length


@pytest.mark.parametrize(
    ("name", "optimum", "over"),
    [("kroA100", 21282, 3), ("qa194", 9352, 5), ("uy734", 79114, 6), ("fi10639", 520527, 8)],
)
def test_tours_are_near_the_optimum(reference_data, name, optimum, over):
    cities, metric = apps.read_tsplib(reference_data / f"tsp/{name}.tsp")
    assert optimum <= apps.solve_tsp(cities, 0, metric=metric).length <= optimum * (1 + over / 100)


def test_bad_tours_are_refused():
    with pytest.raises(ValueError, match="cities"):
        apps.solve_tsp([(0, 0), (np.nan, 1)])
    with pytest.raises(ValueError, match="latitude"):
        apps.solve_tsp([(120, 0), (0, 1)], metric="great-circle")
    with pytest.raises(ValueError, match="once"):
        apps.tour_length(FAUSETT, [0] * 10)


def test_tsp_command(run):
    Path("a.tsp").write_text(TSPLIB)
    assert "Length: 12 (EUC_2D)" in run("tsp a.tsp -o stops.csv --picture a.png")
    assert sorted(pd.read_csv("stops.csv")["city"]) == [1, 2, 3]
    assert Image.open("a.png").convert("L").getextrema()[0] < 100

    frame = pd.DataFrame(FAUSETT, columns=["x", "y"]).assign(town=list("ABCDEFGHIJ"))
    frame.assign(height=frame.x * 7).to_csv("towns.csv", index=False)
    assert "--columns" in run("tsp towns.csv", 1)
    assert "Length: 2.69067" in run("tsp towns.csv --columns x,y -o stops.csv --seed 0")
    assert "".join(pd.read_csv("stops.csv")["town"]) in ("ADEFGHIJBC", "ACBJIHGFED")


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("NODE_COORD", "EDGE_WEIGHT", "as a matrix"),
        ("DIMENSION: 3", "DIMENSION: 4", "it lists 3"),
        ("2 3 0", "2 3", "each city's line"),
        ("2 3 0", "2 3 x", "each city's line"),
        ("TYPE: TSP", "TYPE: CVRP", "not TSP"),
        ("EUC_2D", "XRAY1", "EDGE_WEIGHT_TYPE"),
        (TSPLIB, "hello", "not a TSPLIB file"),
        (TSPLIB, "", "no NODE_COORD_SECTION"),
    ],
)
def test_bad_tsplib_files_are_refused(run, old, new, complaint):
    Path("a.tsp").write_text(TSPLIB.replace(old, new))
    said = run("tsp a.tsp", 1)
    assert "a.tsp" in said and complaint in said


# Images


@pytest.mark.parametrize(("name", "by_k_means"), [("china.jpg", 36.54), ("flower.jpg", 38.52)])
def test_palettes_beat_the_median_cut_and_match_k_means(name, by_k_means):
    image = load_sample_image(name)
    ours = apps.psnr(image, apps.reduce_colours(image, random_state=0).decode())
    assert ours > apps.psnr(image, Image.fromarray(image).quantize(256).convert("RGB"))
    assert ours > by_k_means - 0.2  # as benchmarks/apps.py measures it


@pytest.mark.parametrize("shape", [(1, 1), (13, 22), (13, 22, 1), (9, 10, 4)])
def test_few_blocks_come_back_exactly(shape, rng):
    image = rng.integers(0, 256, shape, np.uint8)
    assert_array_equal(apps.compress_image(image).decode(), image, strict=True)


def test_each_block_gets_its_nearest_tile(rng, tmp_path):
    image, other = rng.integers(0, 256, (2, 40, 60, 3), np.uint8)
    packed = apps.compress_image(image, 300, 2, random_state=0).encode(other)
    assert packed.bits_per_pixel == 8 * (2 * 600 + 300 * 12) / 2400
    packed.save(tmp_path / "a.ncq")
    copy = apps.CompressedImage.load(tmp_path / "a.ncq").decode()
    for row, col in rng.integers(0, 20, (30, 2)):
        place = np.s_[2 * row : 2 * row + 2, 2 * col : 2 * col + 2]
        errors = np.square(packed.tiles - other[place].astype(float)).sum(axis=(1, 2, 3))
        assert_array_equal(copy[place], packed.tiles[errors.argmin()])


def test_psnr():
    black = np.zeros((2, 2), np.uint8)
    assert apps.psnr(black, black + 51) == pytest.approx(20 * np.log10(5))
    assert apps.psnr(black, black) == np.inf


def test_bad_images_are_refused():
    packed = apps.compress_image(np.zeros((4, 4), np.uint8))
    with pytest.raises(ValueError, match="uint8"):
        apps.reduce_colours(np.ones((4, 4)))
    with pytest.raises(ValueError, match="convert"):
        apps.reduce_colours(Image.new("P", (4, 4)))
    with pytest.raises(ValueError, match="3 channels"):
        packed.encode(np.zeros((4, 4, 3), np.uint8))
    with pytest.raises(ValueError, match="fit together"):
        apps.CompressedImage(packed.tiles, packed.codes + 1, packed.shape)


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
def test_image_commands(run, mode):
    photo = Image.fromarray(load_sample_image("china.jpg")[:61, :83]).convert(mode)
    if mode == "RGBA":
        photo.putalpha(photo.convert("L"))
    photo.save("a.png")
    assert "16 colours" in run("palette a.png -o b.png --colours 16 --seed 0")
    with Image.open("b.png") as indexed:
        assert indexed.mode == "P"
        assert_array_equal(
            indexed.convert(mode), apps.reduce_colours(photo, 16, random_state=0).decode()
        )
    run("compress a.png -o a.ncq --codes 20 --seed 0")
    run("decompress a.ncq -o c.png")
    assert_array_equal(Image.open("c.png"), apps.compress_image(photo, 20, random_state=0).decode())


def test_image_commands_refuse_bad_files(run):
    Image.fromarray(np.full((4, 4), 999, np.uint16)).save("deep.png")
    Path("text.png").write_text("hello")
    assert "8 bits" in run("palette deep.png -o b.png", 1)
    assert "text.png: it is not an image" in run("compress text.png -o b.ncq", 1)
    assert "text.png" in run("decompress text.png -o b.png", 1)
    assert "also an input" in run("palette deep.png -o deep.png", 1)
    assert ".png" in run("palette deep.png -o b.jpg", 1)


# Documents


def test_regions_are_named_and_searched_by_their_words(corpus):
    texts, topics = corpus
    atlas = apps.DocumentMap(n_regions=3, random_state=0).fit([*texts, "", "the unique"])
    assert atlas.units_[-2:].tolist() == [-1, -1]
    for topic, words in TOPICS.items():
        (region,) = set(atlas.regions_[atlas.units_[:-2][topics == topic]])
        assert len(set(atlas.region_keywords_[region]) & set(words)) == 6
        matches = atlas.search(words[0].upper(), 5)
        assert [words[0] in texts[i] for i in matches.documents] == [True] * 5
        assert_array_equal(matches.units, atlas.predict([texts[i] for i in matches.documents]))
    assert atlas.search("the zebra").documents.size == 0
    assert atlas.predict(["zebra"]).tolist() == [-1]


def test_embeddings_make_the_map_and_texts_name_it(corpus, rng):
    texts, topics = corpus
    vectors = np.repeat(np.eye(3, 8), 30, axis=0) + rng.normal(0, 0.05, (90, 8))
    atlas = apps.DocumentMap(n_regions=3).fit(texts, embeddings=vectors)
    assert set(topics[atlas.search("comet").documents]) == {"sky"}
    bare = apps.DocumentMap().fit(embeddings=vectors)
    assert bare.search(vectors[7], 1).documents.tolist() == [7]
    assert "90 rows" in bare.report()
    with pytest.raises(ValueError, match="without texts"):
        bare.search("comet")
    with pytest.raises(ValueError, match="90 texts, but 5"):
        atlas.fit(texts, embeddings=vectors[:5])


@pytest.mark.parametrize("texts", [["comet"], ["comet tail", "bread"], ["comet tail"] * 60])
def test_tiny_and_uniform_collections(texts):
    atlas = apps.DocumentMap(random_state=0).fit(texts)
    assert atlas.search("comet", 1).documents.tolist() == [0]
    assert "comet" in atlas.unit_keywords_[atlas.units_[0]]
    assert "Keywords" in atlas.report()


@pytest.mark.parametrize(
    ("texts", "complaint"),
    [("one", "list of"), ([], "no texts"), (["a", None], "Text 1"), (["the"], "stop words")],
)
def test_bad_texts_are_refused(texts, complaint):
    with pytest.raises(ValueError, match=complaint):
        apps.DocumentMap().fit(texts)


def test_reuters(reference_data):
    train, test = (
        pd.read_table(reference_data / f"text/r8-{part}-all-terms.txt", names=["topic", "text"])
        for part in ("train", "test")
    )
    atlas = apps.DocumentMap((20, 20), random_state=0).fit(train.text)
    votes = nc.SOMClassifier((20, 20), metric="cosine").fit(atlas.vectors_, train.topic)
    assert_array_equal(votes.encode(atlas.vectors_), atlas.units_)
    assert votes.score(atlas.transform(test.text), test.topic) >= 0.94
    assert "harvest" in train.text[atlas.search("harvest").documents[0]]  # a rare word


@pytest.mark.parametrize("name", ["a.csv", "a.tsv"])
@pytest.mark.parametrize("columns", [["text"], ["id", "text"]])
def test_prose_is_not_split_into_cells(run, name, columns):
    texts = ["One ship; a crew, and " * n + "\n\nsail 12 34" for n in (3, 8000, 1)] + ["hot soup"]
    table = pd.DataFrame({"id": range(4), "text": texts})[columns]
    table.to_csv(name, sep="," if name == "a.csv" else "\t", index=False)
    assert "Mapped 4 documents" in run(f"documents {name}")


def test_documents_command(run, corpus, rng):
    texts, topics = corpus
    for number, (text, topic) in enumerate(zip(texts, topics, strict=True)):
        Path("texts", topic).mkdir(parents=True, exist_ok=True)
        Path("texts", topic, f"{number}.txt").write_text(f"{text} café", "cp1252")
    Path("texts/.hidden.txt").write_text("comet")
    Path("texts/empty.txt").touch()
    said = run("documents texts -o a.html --query comet --query zebra --seed 0")
    assert "Mapped 90 documents" in said and "left out 1 document" in said
    assert said.count("sky/") == 10 and "Nothing matches 'zebra'" in said
    assert "sea/0.txt" in Path("a.html").read_text("utf-8")

    bodies = [text.replace(" ", ',\n"', 1) for text in texts]
    pd.DataFrame({"topic": topics, "body": bodies}).to_csv("texts.csv", index=False)
    np.save("vectors.npy", rng.normal(size=(90, 5)))
    said = run("documents texts.csv --label topic --embeddings vectors.npy -o a.html")
    assert "column body" in said and "Mapped 90" in said
    assert "Mapped 90" in run("documents vectors.npy -o a.html")
    assert "no column is named" in run("documents texts.csv --text words", 1)


# Hierarchies


def test_each_level_of_a_hierarchy_keeps_the_order_and_uses_all_its_units():
    X = np.linspace(0, 1, 200)[:, None]
    options = {"algorithm": "online", "n_steps": 2000, "learning_rate": (0.5, 0.01)}
    levels = [
        nc.SOM(m, "line", radius=(m / 2, 0.5), init="sample", random_state=0, **options)
        for m in (20, 10, 5)
    ]
    hierarchy = make_pipeline(*levels).fit(X)
    for depth, m in enumerate((20, 10, 5), 1):
        units = hierarchy[:depth].predict(X)
        assert set(np.diff(units)) in ({0, 1}, {0, -1}) and len(set(units)) == m


def test_maps_feed_a_map_and_a_classifier():
    X, y = load_digits(return_X_y=True)
    halves = make_column_transformer((nc.SOM((8, 8)), slice(32)), (nc.SOM((8, 8)), slice(32, 64)))
    views = make_union(nc.SOM((8, 8)), nc.SOM((8, 8), metric="cosine"))
    for front in (halves, views):
        model = make_pipeline(front, nc.SOM((12, 12)), KNeighborsClassifier()).fit(X[::2], y[::2])
        assert len(model[0].get_feature_names_out()) == 4
        assert model.score(X[1::2], y[1::2]) > 0.8
