import json

import numpy as np
import pytest

from clustering.kmeans import nearest_centers
from tests.events.scenes import events_in, film, kinds, view, with_walker
from tests.media.footage import write_video
from vision.errors import InputError
from vision.events.features import FEATURES
from vision.events.prototypes import load_prototypes
from vision.events.training import train_events
from vision.events.training.fitting import Samples, fit_decision, weigh
from vision.events.training.footage import Labels, read_labels
from vision.events.training.scoring import tally
from vision.events.training.staging import RECIPES, stage
from vision.records import Event


def labelled_walk(folder, start, end, seconds):
    def draw(time_s):
        return with_walker(view(), time_s, start, end).astype(np.uint8)

    write_video(folder / "gate.mp4", draw, seconds, fps=5)
    labels = {"events": [{"kind": "motion", "start": start, "end": end}]}
    (folder / "gate.json").write_text(json.dumps(labels))


def test_one_clip_of_motion_teaches_every_kind(tmp_path):
    labelled_walk(tmp_path, 6, 10, 12)
    path = train_events(tmp_path, tmp_path / "new" / "model", repeats=3)

    def draw(time_s):
        picture = with_walker(view(x=80 * (time_s > 21)), time_s, 4, 7)
        return picture * (not 12 < time_s < 17)

    assert kinds(events_in(film(draw, 28), prototypes=path)) == ["motion", "occluded", "moved"]
    labels = {verdict.label for verdict in load_prototypes(path).tampering.verdicts}
    assert labels == {"background", "occluded", "moved", "defocused"}


def test_training_says_what_its_data_lacks(tmp_path):
    with pytest.raises(InputError, match="no such folder"):
        train_events(tmp_path / "missing", tmp_path)
    with pytest.raises(InputError, match="no video with labels"):
        train_events(tmp_path, tmp_path)
    labelled_walk(tmp_path, 0, 4, 4)
    with pytest.raises(InputError, match="s of background"):
        train_events(tmp_path, tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_labels_are_read_as_editors_save_them(tmp_path, encoding):
    events = [{"kind": "moved", "start": 2, "end": 4.5}]
    text = json.dumps({"scene": "大门", "events": events, "ignore": [[1, 6]]}, ensure_ascii=False)
    (tmp_path / "a.json").write_text(text, encoding)
    labels = read_labels(tmp_path / "a.json")
    assert labels.scene == "大门"
    assert [labels.at(time_s) for time_s in (0, 1.5, 3, 7)] == [
        "background",
        None,
        "moved",
        "background",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"events": [],}', "not JSON.*line 1"),
        ("{}", "'events' is missing"),
        ("[]", "expected labels like"),
        ('{"events": [], "ignore": [1, 2]}', "expected labels like"),
        ('{"events": [{"kind": "cat", "start": 1, "end": 2}]}', "unknown kind 'cat'"),
        ('{"events": [{"kind": "motion", "start": "0:05", "end": 9}]}', "times are seconds"),
        ('{"events": [{"kind": "motion", "start": 3, "end": 2}]}', "before the start"),
    ],
)
def test_a_mistake_in_the_labels_is_named(tmp_path, text, cause):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(InputError, match=rf"a\.json: .*{cause}"):
        read_labels(tmp_path / "a.json")


@pytest.mark.parametrize("recipe", RECIPES)
def test_staging_repeats_with_its_seed_and_changes_the_footage(recipe):
    quiet = [picture for _, picture in film(lambda t: view(), 0.2)]
    first, again, other = (
        np.array([picture for _, picture in stage(recipe, quiet, seed=seed, seconds=7).pictures])
        for seed in (0, 0, 1)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert (first[:15] == quiet[0]).all()


def test_the_decision_is_the_nearest_centre_of_the_clustering_core():
    points = np.random.default_rng(0).random((200, len(FEATURES)))
    for decision in load_prototypes():
        nearest, _ = nearest_centers(points, decision.centers, feature_weights=decision.weights)
        assert [decision(point) for point in points] == [decision.verdicts[i] for i in nearest]


def test_pauses_that_are_labelled_motion_do_not_make_stillness_motion():
    features = np.random.default_rng(0).random((900, len(FEATURES))) / 10
    features[700:, 0] += 0.9
    labels = np.repeat(["background", "motion"], [600, 300])
    samples = Samples(features, labels, np.zeros(900, bool), labels)
    weights = weigh(samples, FEATURES)
    assert weights[0] > 0.7
    decision = fit_decision(samples, weights, per_label=4)
    assert {decision(row).label for row in features[:700]} == {"background"}
    assert {decision(row).label for row in features[700:]} == {"motion"}


def test_the_tally_counts_hits_misses_and_false_events():
    labels = Labels("a", "a", (Event("motion", 10, 20, 1), Event("moved", 50, 52, 1)), ((90, 100),))
    found = [Event("motion", 10, 15, 1), Event("occluded", 70, 71, 1), Event("motion", 93, 95, 1)]
    assert tally(labels, found, 100) == {
        **{"motion": 1, "motion found": 1, "false motion": 0},
        **{"moved": 1, "moved found": 0, "false occluded": 1},
        **{"event time": 120, "kept": 70, "background": 710, "dropped": 665},
    }
