"""seqc.Model: data in all the shapes that Python holds it in."""

import collections
import json
import re

import numpy as np
import pandas as pd
import pytest
from models import AGREE, ECHO, SMOOTH, agreements, executable

import seqc

pytestmark = pytest.mark.usefixtures("runs")

FORECAST = """
model Forecast(
  past: series[3](from: ["Load", "temp", "date.weekday"], standardize: true)
) -> next: [2](from: "Load") {
  return quantiles([0.1, 0.5, 0.9], reshape[3, 2](dense[6](last(past))))
}
train {
  segment: 4
  horizon: 2
}
"""
TAG = """
model Tag(word: words, x: [2](from: ["a", "b"])) -> tag: labels along word, amount: [1] {
  let e = embed[4](word)
  return tag = dense[size(tag)](e)
  return amount = dense[1](concat(last(e), x))
}
"""


class ArrowLike:
    def __init__(self, **columns):
        self.column_names, self.values = list(columns), columns

    def __getitem__(self, name):
        return self.values[name]


def trained_on(program, data, tmp_path, **settings):
    model = seqc.Model(program)
    model.train(data, epochs=2, threads=1, quiet=True, **settings)
    model.save(tmp_path / "saved")
    return model, (tmp_path / "saved").read_bytes()


def test_every_shape_of_examples_gives_the_same_weights(tmp_path):
    rows = agreements(24)
    texts, verbs = ([row[key] for row in rows] for key in ("text", "verb"))
    Row = collections.namedtuple("Row", ["verb", "text"])
    shapes = [
        (row for row in rows),
        tuple({"Text": row["text"], "verb": row["verb"], "picture": object()} for row in rows),
        zip(texts, verbs, strict=True),
        list(map(Row, verbs, texts)),
        {"text": texts, "verb": iter(verbs)},
        {"text": [text.split() for text in texts], "verb": np.array(verbs)},
        {"text": np.array([text.split() for text in texts]), "verb": pd.Series(verbs, dtype="category")},
        pd.DataFrame(rows, index=range(50, 26, -1)).assign(other=1.5),
        pd.DataFrame({"text": [text.split() for text in texts], "verb": verbs}),
        pd.DataFrame(rows).to_records(index=False),
        {"text": texts, "verb": pd.DataFrame({"y": verbs})},
        {"text": texts, "verb": [[verb] for verb in verbs]},
    ]
    model, wanted = trained_on(AGREE, rows, tmp_path)
    for shape in shapes:
        assert trained_on(AGREE, shape, tmp_path)[1] == wanted
    answers = model.predict(rows, scores=True)
    assert model.predict(zip(texts, verbs, strict=True), scores=True) == answers
    assert model.predict(ArrowLike(text=texts, verb=verbs), scores=True) == answers
    for shape in (texts, tuple(texts), iter(texts), np.array(texts), pd.Series(texts, name="other")):
        assert model.predict(shape, scores=True) == answers
    assert model.predict([]) == model.predict({"text": []}) == model.predict(pd.DataFrame(rows)[:0]) == []
    assert len(model.predict(["", "text", " "])) == 3


@pytest.mark.parametrize(
    ("labels", "spellings"),
    [
        ([0, 1, 1], ["1", "0"]),
        (np.array([0, 2**60 + 1, 0]), ["0", str(2**60 + 1)]),
        (np.array([True, False, True]), ["True", "False"]),
        (pd.Series([1, None, 1, 2]), ["1", "2"]),
        (pd.Series([1, None, 1, 2], dtype="Int64"), ["1", "2"]),
        (np.array([0.1, 0.1, 2], np.float32), ["0.1", "2"]),
        (['a\t"b', "c,\r\nd", 'a\t"b'], ['a\t"b', "c,\r\nd"]),
    ],
)
def test_labels_are_spelt_as_python_would(labels, spellings, tmp_path):
    model, _ = trained_on(AGREE, {"text": ["a b"] * len(labels), "verb": labels}, tmp_path)
    assert model.vocabularies["verb"] == spellings
    assert model.predict(["a b"])[0] in spellings


def test_floats_arrive_and_return_exactly():
    model = seqc.Model(ECHO)
    bits = np.random.default_rng(0).integers(0x00800000, 0x7F7FFFFF, (40_000, 2), dtype=np.uint32)
    x = bits.view(np.float32) * np.float32([1, -1])  # which is more than one part
    x[:3] = [[1.125, 999.999], [1e9, 0.1], [123456792, -0.0]]
    frame = pd.DataFrame(x, columns=["x.0", "x.1"])
    for shape in (x, [x], x[None], {"x": np.asfortranarray(x)}, [x.astype(">f8")], frame):
        [y] = model.predict(shape)
        assert y.dtype == np.float32
        assert np.array_equal(y, x)
    assert np.array_equal(model.predict([(1, 2), (3, 4)]), [[[1, 2], [3, 4]]])
    ragged = [x[:3], x[:0], x, x[5:6].tolist()]
    assert all(map(np.array_equal, model.predict(ragged), ragged))
    assert all(map(np.array_equal, model.predict(pd.DataFrame({"x": ragged})), ragged))
    rows = pd.DataFrame({"x": list(x), "id": [0.5, 7] * 20_000})
    answers = model.predict(rows, group="id")
    assert [answer["group"] for answer in answers] == ["0.5", "7"]
    assert np.array_equal([answer["y"] for answer in answers], [x[0::2], x[1::2]])
    assert np.array_equal(model.predict(frame.assign(other=1), decimal="comma")[0], x)


def test_a_long_series_gives_the_bits_of_the_executable(tmp_path):
    draw = np.random.default_rng(1)
    x, y = draw.normal(size=(40_000, 2)), draw.normal(size=(40_000, 1))
    x[7, 1] = y[9] = np.nan
    files = {"x": tmp_path / "x.npy", "y": tmp_path / "y.npy"}
    np.save(files["x"], x)
    np.save(files["y"], y)
    settings = {"segment": 100, "updates": 3}
    model, weights = trained_on(SMOOTH, {"x": np.ma.masked_invalid(x), "y": y[:, 0]}, tmp_path, **settings)
    assert trained_on(SMOOTH, files, tmp_path, **settings)[1] == weights
    executable(
        SMOOTH,
        "predict",
        "--weights",
        tmp_path / "saved",
        "--data",
        files["x"],
        "--output",
        tmp_path / "o.npy",
    )
    assert np.array_equal(model.predict(x)[0], np.load(tmp_path / "o.npy"))


@pytest.fixture
def loads():
    """Two shuffled series of days, with a day left out and a value missing."""
    draw = np.random.default_rng(2)
    days = pd.date_range("2024-02-20", periods=20).delete(9)
    frame = pd.DataFrame({"shop": np.repeat(["a,\n1", "b"], len(days))}, index=days.append(days))
    frame = frame.assign(load=draw.normal(size=len(frame)), temp=draw.integers(0, 30, len(frame)))
    frame.iloc[3, 1] = np.nan
    return frame.sample(frac=1, random_state=0)


def test_a_frame_acts_as_its_csv(loads, tmp_path):
    loads.to_csv(tmp_path / "loads.csv")
    model, wanted = trained_on(FORECAST, tmp_path / "loads.csv", tmp_path, group="shop", valid_share=0.3)
    flat = loads.reset_index(names="when")
    shapes = [
        loads,
        loads.astype({"shop": "category", "load": "Float64", "temp": "Int64"}),
        loads.set_index("shop", append=True),
        flat,
        flat.to_dict("records"),
        {
            "shop": flat["shop"].tolist(),
            "load": flat["load"],
            "temp": flat["temp"],
            "when": flat["when"].to_numpy(),
        },
        flat.assign(when=[day.date() for day in flat["when"]], notes=[[1]] * len(flat)),
    ]
    for shape in shapes:
        assert trained_on(FORECAST, shape, tmp_path, group="shop", valid_share=0.3)[1] == wanted
    assert model.evaluate(loads) == model.evaluate(tmp_path / "loads.csv")
    forecasts = sorted(model.predict(loads, latest=True), key=lambda forecast: forecast["group"])
    assert [(f["group"], f["time"], f["next"].shape) for f in forecasts] == [
        (shop, ["2024-03-11", "2024-03-12"], (3, 2)) for shop in ("a,\n1", "b")
    ]


def test_frames_within_data_go_by_their_names(tmp_path):
    rows = pd.DataFrame({"word": "a", "b": [10.0, 20], "a": [1.0, 2], "tag": ["t", "u"], "amount": [1, 2]})
    model, wanted = trained_on(TAG, rows, tmp_path)
    columns = {"word": rows["word"], "x": rows[["b", "a"]], "tag": rows["tag"], "amount": rows[["amount"]]}
    records = [("a", row[["b", "a"]], row["tag"], row["amount"]) for _, row in rows.iterrows()]
    for shape in (columns, records, [row for _, row in rows.iterrows()]):
        assert trained_on(TAG, shape, tmp_path)[1] == wanted
    renamed = rows[["b", "a"]].set_axis(["p", "q"], axis=1)
    for shape in (columns | {"x": renamed}, [("a", renamed[:1])], [("a", renamed.iloc[0])]):
        with pytest.raises(ValueError, match="has no column `a`, only `p`, `q`"):
            model.predict(shape)


def test_several_ports_and_columns(tmp_path):
    rows = [
        {"word": ["New York", "is"], "a": 1, "b": None, "tag": ["place", None], "amount": 2},
        {"word": "it is", "a": 3, "b": 4.5, "tag": np.array(["thing", "verb"]), "amount": [1]},
    ]
    (tmp_path / "rows.jsonl").write_text("".join(json.dumps(row, default=list) + "\n" for row in rows))
    model, wanted = trained_on(TAG, tmp_path / "rows.jsonl", tmp_path)
    assert trained_on(TAG, rows, tmp_path)[1] == trained_on(TAG, pd.DataFrame(rows), tmp_path)[1] == wanted
    [answer] = model.predict([("it is", [3, 4.5])])
    assert answer.keys() == {"tag", "amount"}
    assert len(answer["tag"]) == 2
    assert set(answer["tag"]) <= {"place", "thing", "verb"}
    assert np.array_equal(answer["amount"], model.predict(rows[1:])[0]["amount"])
    assert model.score(rows) == [score["score"] for score in model.score(rows, json=True)]


GOOD = {"text": "a b", "verb": "is"}


@pytest.mark.parametrize(
    ("program", "data", "message"),
    [
        (AGREE, [GOOD, {"text": "a"}], "data[1] has no key `verb`"),
        (AGREE, [GOOD, GOOD | {"text": None}], "data[1]: `text` needs a string, found null"),
        (AGREE, [GOOD, GOOD | {"text": "a\0"}], "data[1]: `text` holds a NUL"),
        (AGREE, [GOOD | {"text": "\ud800"}], "data[0]: `text` holds bytes that are not UTF-8"),
        (AGREE, [GOOD, GOOD | {"verb": {}}], "data[1]: `verb` cannot read dict"),
        (AGREE, [GOOD, "a b"], "data[1] is str"),
        (AGREE, ["a b"], "data[0] must be a dict or a tuple (text, verb)"),
        (AGREE, {"text": ["a", "b"], "verb": ["is", ""]}, "row 1 of data: `verb` has an empty label"),
        (AGREE, {"text": ["a", "b"], "verb": ["is"]}, "data['text'] has 2 rows, but data['verb'] has 1"),
        (AGREE, {"txt": ["a"], "verb": ["is"]}, "data: there is no column `text`, only `txt`, `verb`"),
        (AGREE, GOOD, "a lone example goes in a list"),
        (AGREE, "the cat", "there is no file 'the cat'; a lone example goes in a list"),
        (
            AGREE,
            {"text": pd.Series(["a", "b"]), "verb": pd.Series(["is", "are"])[::-1]},
            "the indexes of data['text'] and data['verb'] are in different orders",
        ),
        (
            SMOOTH,
            [(pd.DataFrame(np.eye(2)), pd.Series([1, 2])[::-1])],
            "the indexes of `x` of data[0] and `y` of data[0] are in different orders",
        ),
        (AGREE, [pd.DataFrame([GOOD])], "data is a list of DataFrames, but not every port is a series"),
        (AGREE, [], "the data holds no examples"),
        (
            SMOOTH,
            [(np.ones((3, 5)), np.ones(3))],
            "data[0]: `x` needs the shape (positions, 2), found (3, 5)",
        ),
        (SMOOTH, [(np.ones((3, 2)), np.ones(2))], "data[0]: `y` has 2 positions, but lies along `x`"),
        (SMOOTH, [([[1, 2], [3]], [1, 2])], "data[0]: `x` needs 2 numbers at each position, found 1"),
        (SMOOTH, {"x": [[1, 2], [1e39, 1]], "y": [1, 2]}, "data: `x` holds a number that is not finite"),
        (SMOOTH, {"x": np.ones((1, 2, 3, 2)), "y": [[1]]}, "cannot take examples of the shape (2, 3, 2)"),
        (
            SMOOTH,
            pd.DataFrame({"note": ["a\nb"] * 3, "x.0": 1, "x.1": 2, "y": [1, 2, "many"]}, index=[7, 8, 9]),
            "data.iloc[2]: `y` needs a number, found `many`",
        ),
        (
            SMOOTH,
            pd.DataFrame(
                {"x.0": 1, "x.1": 2, "y": 3}, index=pd.to_datetime(["2024-01-01", *["2024-01-02"] * 2])
            ),
            "data.iloc[2]: 2024-01-02 is also the time of row 1; if the data holds several series, group=",
        ),
    ],
    ids=lambda value: "",
)
def test_errors_name_the_row_as_python_counts_it(program, data, message):
    with pytest.raises((ValueError, TypeError, OSError), match=re.escape(message)):
        seqc.Model(program).train(data, quiet=True)


def test_validation_data_has_its_own_name():
    with pytest.raises(ValueError, match=re.escape("valid[1]: `text` needs a string")):
        seqc.Model(AGREE).train(agreements(8), valid=[GOOD, GOOD | {"text": None}], quiet=True)


@pytest.mark.parametrize("y", [["is", "are"], pd.DataFrame({"verb": ["is", "are"]})])
def test_outputs_are_no_second_argument(y):
    with pytest.raises(ValueError, match="the second argument of train is validation data"):
        seqc.Model(AGREE).train(["a", "b"], y)


def test_missing_text_is_empty_in_a_frame_as_in_csv(tmp_path):
    model, _ = trained_on(AGREE, agreements(8), tmp_path)
    assert model.predict(pd.Series(["a", None]), scores=True) == model.predict(["a", ""], scores=True)


def test_numbers_of_tokens_are_not_taken_for_unknown_words(tmp_path):
    model, _ = trained_on(AGREE, agreements(8), tmp_path)
    for shape in (np.array([[2, 2], [3, 3]]), [[2], [3, 3]], [np.array([2])]):
        with pytest.raises(ValueError, match=r"data\[0\]: `text` takes the spellings of tokens, not their"):
            model.predict(shape)
    with pytest.raises(ValueError, match="takes the spellings of tokens"):
        seqc.Model(AGREE).predict([[2]], weights=tmp_path / "saved")
    model, _ = trained_on(AGREE, {"text": np.array([[7, 7], [8, 8]]), "verb": ["a", "b"]}, tmp_path)
    assert model.predict(np.array([[7, 9]]), scores=True) == model.predict(["7 9"], scores=True)
