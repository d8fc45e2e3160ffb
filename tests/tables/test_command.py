import csv
import json
import logging
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from sklearn.datasets import load_digits

import clustering
from tests.clustering.samples import accuracy, three_blobs
from vision.cli import main
from vision.tables import METHODS


@pytest.fixture
def cluster(caplog):
    """Run the command in this process, which saves a second of imports each time."""
    caplog.set_level(logging.INFO, "vision")

    def run(*arguments, exit_code=0):
        done = CliRunner().invoke(main, ["cluster", *map(str, arguments)], catch_exceptions=False)
        assert done.exit_code == exit_code, done.output
        return json.loads(done.stdout) if "--json" in arguments else done.output

    return run


def save(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


@pytest.fixture
def blobs(tmp_path):
    X, truth = three_blobs()
    rows = [[f"{x:.4f}", f"{y:.4f}", "abc"[t]] for (x, y), t in zip(X, truth, strict=True)]
    return save(tmp_path / "斑点 [1].csv", ["$x^$", "高度", "label"], rows)


def test_every_estimator_is_a_method():
    assert sorted(METHODS.values()) == sorted(clustering.__all__)


def test_the_real_command_suggests_k_and_labels_the_rows(kvision, blobs, tmp_path):
    before, out = blobs.read_bytes(), tmp_path / "new" / "out.csv"
    done = kvision("cluster", blobs, "--out", out)
    assert done.returncode == 0
    assert "300 rows in 3 clusters by kmeans" in done.stdout
    assert "high 高度 (11" in done.stdout
    assert "left out label" in done.stderr
    header, *rows = csv.reader(out.read_text("utf-8").splitlines())
    assert header == ["$x^$", "高度", "label", "cluster"]
    assert accuracy([row[2] for row in rows], [row[3] for row in rows]) == 1
    assert blobs.read_bytes() == before


def test_the_usual_run_gives_the_estimators_labels(cluster, tmp_path):
    noise = save(tmp_path / "noise.csv", "xyz", np.random.default_rng(0).random((2000, 3)))
    usual = cluster(noise, "-k", 9, "--seed", 4, "--json")
    assert usual == cluster(noise, "-k", 9, "--seed", 4, "--set", "init=auto", "--json")


def test_the_usual_run_loads_no_scikit_learn(blobs):
    command = [sys.executable, "-X", "importtime", "-m", "vision", "cluster", blobs]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    assert "clustering.breathing" in done.stderr
    assert "sklearn" not in done.stderr


@pytest.mark.parametrize("method", sorted(set(METHODS) - {"bicluster"}))
def test_every_method_finds_three_blobs(cluster, blobs, method):
    record = cluster(blobs, "--method", method, "--json")
    assert record["agreement"] > 0.85
    sizes = [found["size"] for found in record["clusters"]]
    assert sizes == sorted(sizes, reverse=True)
    assert sizes == np.bincount(np.add(record["labels"], 1))[1:].tolist()


@pytest.mark.parametrize("method", ["kmeans", "agglomerative", "dbscan", "bicluster"])
def test_plots(cluster, blobs, tmp_path, method):
    cluster(blobs, "--method", method, "--plot", tmp_path / "plot.png")
    with Image.open(tmp_path / "plot.png") as picture:
        pixels = np.asarray(picture.convert("RGB")).astype(int)
    assert (np.ptp(pixels, axis=2) > 60).sum() > 1000  # coloured marks, not just axes


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rows", [[[1, 2]], [[1, 2]] * 9, [[1, 2], [5, 3]]])
def test_tiny_and_flat_tables_give_a_result_or_one_line(tmp_path, method, rows):
    path = save(tmp_path / "t.csv", ["x", "y"], rows)
    arguments = ["cluster", str(path), "--method", method, "--out", str(tmp_path / "o.csv")]
    if method in ("agglomerative", "dbscan", "bicluster"):
        arguments += ["--plot", str(tmp_path / "p.svg")]
    done = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert done.exit_code == 0 or len(done.stderr.splitlines()) == 1
    assert "nan" not in done.stdout.replace(str(tmp_path), "")


@pytest.mark.parametrize("method", ["kmeans", "kprototypes"])
def test_mixed_columns_in_different_units_with_a_gap(cluster, tmp_path, method, caplog):
    random = np.random.default_rng(0)
    rows = [
        [random.normal(5e4, 1e4), random.normal(t, 0.1), ["red", "Blue"][t], t]
        for t in (np.arange(200) % 2).tolist()
    ]
    rows[3][0], rows[5][2] = "", "blue "
    path = save(tmp_path / "t.csv", ["income", "score", "colour", "class"], rows)
    record = cluster(path, "--method", method, "-k", 2, "--json")
    assert record["columns"] == {"income": "number", "score": "number", "colour": "category"}
    assert (record["scale"], record["filled"], record["agreement"]) == ("standard", 1, 1)
    assert any("colour = Blue (100%)" in found["traits"] for found in record["clusters"])
    assert "median: 1" in caplog.text
    assert cluster(path, "-k", 2, "--scale", "none", "--json")["agreement"] < 0.1


@pytest.mark.parametrize("method", ["kmeans", "genetic-kmeans", "hierarchical-kmeans"])
@pytest.mark.parametrize(
    ("joint", "topics"),
    [
        (" ", ["goal match coach league striker referee", "bank shares profit market tax loan"]),
        ("", ["足球 比赛 教练 联赛 前锋 裁判", "银行 股票 利润 市场 税收 贷款"]),
    ],
)
def test_text_in_english_and_chinese(cluster, tmp_path, method, joint, topics):
    random = np.random.default_rng(0)
    rows = [[joint.join(random.choice(topics[n % 2].split(), 9)), n % 2] for n in range(80)]
    path = save(tmp_path / "t.csv", ["story", "label"], rows)
    record = cluster(path, "--method", method, "-k", 2, "--json")
    assert (record["columns"], record["agreement"]) == ({"story": "text"}, 1)
    assert record["clusters"][record["labels"][0]]["traits"][0] in topics[0].split()


def test_pixels_keep_their_unit_and_fuzzy_centres_stay_apart(cluster, tmp_path):
    digits = load_digits()
    rows = np.column_stack([digits.data, digits.target])[:600].tolist()
    path = save(tmp_path / "t.csv", [*digits.feature_names, "target"], rows)
    record = cluster(path, "--method", "fcm", "-k", 10, "--json")
    assert (record["scale"], record["m"]) == ("none", 1.16)
    assert record["agreement"] > 0.65


def test_settings_reach_the_method_and_extra_columns_are_written(cluster, blobs, tmp_path):
    assert cluster(blobs, "--method", "dbscan", "--set", "eps=99", "--json")["k"] == 1
    out = tmp_path / "out.csv"
    cluster(blobs, "--method", "fcm", "-k", 3, "--set", "init=huffman", "--out", out)
    rows = list(csv.DictReader(out.read_text("utf-8").splitlines()))
    assert 0.8 < np.mean([float(row["membership"]) for row in rows]) < 1


@pytest.mark.parametrize(
    ("arguments", "exit_code", "message"),
    [
        (["--method", "dbscan", "-k", 3], 2, "takes no -k"),
        (["--set", "eps=1"], 2, "kmeans has no setting 'eps'"),
        (["--set", "max_iter=many"], 2, "max_iter must be an instance of int"),
        (["--plot", "plot.docx"], 2, "--plot must end in"),
        (["--encoding", "klingon"], 2, "not a known text encoding"),
        (["-k", 301], 1, "has 300 rows, too few for 301 clusters"),
        (["--set", "init=best"], 1, "expected centres, a function or one of"),
    ],
)
def test_mistakes_get_one_clear_line(cluster, blobs, arguments, exit_code, message):
    assert message in cluster(blobs, *arguments, exit_code=exit_code)


def test_files_that_cannot_be_used(cluster, blobs, tmp_path):
    assert "never changed" in cluster(blobs, "--out", blobs, exit_code=2)
    assert "cannot write" in cluster(blobs, "--out", blobs / "out.csv", exit_code=1)
    missing = tmp_path / "missing.csv"
    record = cluster(missing, "--json", exit_code=1)
    assert record == {"source": str(missing), "error": "no such file or directory"}


def test_news_topics(cluster, data):
    record = cluster(data / "tables" / "dev" / "bbc_news.csv.gz", "-k", 5, "--json")
    assert record["agreement"] > 0.75
