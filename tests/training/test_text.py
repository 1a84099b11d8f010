import numpy as np
import pandas as pd
import pytest

import auditor
from auditor.errors import InputError
from auditor.reading.read import read_table
from auditor.settings import ReadSettings
from auditor.settings.training import DEFAULT_EMBEDDING
from auditor.training.text import Embedder
from auditor.training.toxicity import identity_frames


@pytest.mark.parametrize("header", ["2 2\n", ""])
def test_word_vectors_are_summed_or_averaged(tmp_path, header):
    path = tmp_path / "words.vec"
    path.write_text(f"{header}tea 1 2 \nCafé 4 0\n", encoding="utf-8")
    texts = ["Tea, tea and a Café!", "unknown", ""]
    np.testing.assert_allclose(Embedder(str(path), "sum")(texts), [[6, 4], [0, 0], [0, 0]])
    np.testing.assert_allclose(Embedder(str(path), "mean")(texts), [[2, 4 / 3], [0, 0], [0, 0]], rtol=1e-6)


@pytest.mark.parametrize("content", [b"", b"2 2\ntea 1\n", b"tea 1 x\n", b"tea 1 nan\n", b"\xff\xfe 1\n"])
def test_a_broken_vector_file_is_refused(tmp_path, content):
    (tmp_path / "words.vec").write_bytes(content)
    with pytest.raises(InputError, match="a word and its numbers"):
        Embedder(str(tmp_path / "words.vec"))(["tea"])


def test_text_alone_trains_and_the_model_reads_raw_text(train, comments, vectors, tmp_path):
    frame = comments.assign(rude=comments.toxicity >= 0.5)[["comment_text", "black", "rude"]].dropna()
    frame["black"] = frame.black > 0
    result = train(frame, protected="black", label="rude", text="comment_text", embedding=vectors)
    training = result.training
    assert (training.proxy.source, training.proxy.group) == ("group", "True")
    assert training.embedding == "the sum of word vectors from words.vec"
    assert training.leaning.leans is None
    assert training.result("erm-natural", "natural").accuracy.mean > 0.7
    assert str(vectors.parent) not in result.to_json()
    result.models["erm-natural"].save(tmp_path / "model")
    said = auditor.load_model(tmp_path / "model").predict(
        pd.DataFrame({"comment_text": ["sour", "sweet", None]})
    )
    assert said.tolist()[:2] == [True, False]


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """Each post is one word of 120 dimensions, of which three vary most and the first tells the label."""
    random, rows = np.random.default_rng(0), 900
    numbers = random.normal(size=(rows, 120)) * np.where(np.arange(120) < 3, 4, 1)
    path = tmp_path_factory.mktemp("wide") / "wide.vec"
    path.write_text("".join(f"w{at} {' '.join(map(str, row))}\n" for at, row in enumerate(numbers)))
    frame = pd.DataFrame(
        {
            "post": [f"w{at}" for at in range(rows)],
            "sex": random.choice(["Female", "Male"], rows),
            "site": random.choice(["north", "south"], rows),
            "hired": numbers[:, 0] + random.normal(size=rows) > 0,
        }
    )
    return frame, {"text": "post", "embedding": path, "proxy_group": "Male", "seeds": 1}


@pytest.mark.parametrize("model", ["logistic", "mlp"])
def test_a_reduced_model_is_saved_for_the_whole_embedding(train, wide, plans, tmp_path, model):
    frame, options = wide
    result = train(frame, **options, model=model, proxy_column="post")
    kept = len(plans[0].draw(plans[0].random(0)).rows) // 10
    assert f"{kept} principal components of the embedding's 120" in " ".join(result.training.notes)
    assert result.training.result("erm", "natural").auc.mean > 0.9
    assert result.training.result("erm-dropped", "natural").auc.mean < 0.6
    result.save_models(tmp_path)
    test = frame.iloc[plans[0].test]
    for method in ("irm", "erm-natural", "erm-dropped"):
        score = auditor.load_model(tmp_path / f"{method}.safetensors").score(test, test.hired)
        assert score == pytest.approx(result.training.result(method, "natural").accuracy.mean, abs=1e-6)


def test_environments_that_differ_little_get_few_components():
    pytest.importorskip("torch")
    from auditor.training.trainer import Features

    features = Features(None, np.empty((0, 384)), np.eye(384), None)
    assert [len(features.basis(rows, (0.2, 0.1))) for rows in (100, 500, 4000)] == [10, 16, 40]
    assert [len(features.basis(2000, switches)) for switches in ((0.3, 0.1), (0.6, 0.1), ())] == [
        80,
        200,
        200,
    ]


def test_the_components_are_those_of_the_training_rows(train, wide, plans):
    frame, options = wide
    first = train(frame, **options, text_dimensions=2)
    changed = frame.assign(post=frame.post.mask(frame.index.isin(plans[0].test), "w1 w2"))
    second = train(changed, **options, text_dimensions=2)
    weights = np.array([model.weights_.filter(like="post") for model in first.models.values()])
    assert np.linalg.matrix_rank(weights, tol=1e-4) == 2
    pd.testing.assert_series_equal(first.models["irm"].weights_, second.models["irm"].weights_)


def test_the_whole_embedding_can_be_kept_and_then_gets_the_caveat(train, wide):
    frame, options = wide
    reduced, whole = (train(frame, **options, ignore="site", text_dimensions=n).training for n in (None, 500))
    assert "for 120 features" in whole.caveats[0]
    assert "principal" not in " ".join(whole.notes)
    assert "features" not in " ".join(reduced.caveats)


def test_minilm_places_like_texts_together_and_is_cached(monkeypatch, tmp_path):
    pytest.importorskip("sentence_transformers")
    texts = ["The cat sat on the mat.", "Interest rates rose.", "A kitten lay on the rug."]
    try:
        first = Embedder(DEFAULT_EMBEDDING, cache=True)(texts)
    except InputError as error:
        pytest.skip(f"{DEFAULT_EMBEDDING} cannot be had: {error}")
    assert first.shape == (3, 384)
    assert first[0] @ first[2] > first[0] @ first[1] + 0.3
    monkeypatch.setattr(Embedder, "_model", None)
    np.testing.assert_array_equal(Embedder(DEFAULT_EMBEDDING, cache=True)(texts[::-1]), first[::-1])
    assert b"kitten" not in (tmp_path / "cache/proxy-auditor/embeddings.sqlite").read_bytes()


def frames_of(frame, max_rows=100):
    return identity_frames(read_table(frame, ReadSettings())[0], None, None, max_rows, 0)


def test_one_column_may_name_each_comments_identity():
    frames = frames_of(pd.DataFrame({"text": ["a", "b"], "toxic": [0, 1], "about": ["muslim", "Jewish"]}))
    assert {name: frame.identity.tolist() for name, frame in frames.items()} == {
        "Muslim": ["Muslim", "no identity"]
    }


def test_the_civil_comments_loader_follows_the_papers_rules():
    rows = [
        ("faint mention", 0.5, 0.1, 0, 0, 0),
        ("two groups of one identity", 0.49, 0, 0, 1, 0.3),
        ("two identities", 0.9, 1, 1, 0, 0),
        ("no identity", 0.7, 0, 0, 0, 0),
        ("not annotated", 0.9, None, None, None, None),
        (None, 0.9, 1, 0, 0, 0),
    ]
    columns = ["comment_text", "target", "black", "muslim", "bisexual", "transgender"]
    frames = frames_of(pd.DataFrame(rows, columns=columns))
    plain = ["no identity", 1, "no identity"]
    assert {identity: frame.to_numpy().tolist() for identity, frame in frames.items()} == {
        "Black": [["faint mention", 1, "Black"], plain],
        "Muslim": [plain],
        "LGBTQ": [["two groups of one identity", 0, "LGBTQ"], plain],
    }


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.drop(columns="comment_text"), "--text"),
        (lambda f: f[["comment_text", "toxicity"]], "no identity column"),
        (lambda f: f.assign(toxicity=f.toxicity * 100), "from 0 to 1"),
    ],
)
def test_a_file_that_is_not_civil_comments_is_refused(comments, change, message):
    with pytest.raises(InputError, match=message):
        frames_of(change(comments))
