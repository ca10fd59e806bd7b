"""seqc.Model: the names, dates and indexes of DataFrames, wherever in the data they lie."""

import numpy as np
import pandas as pd
import pytest
from models import AGREE, ECHO, agreements

import seqc

pytestmark = pytest.mark.usefixtures("runs")

FRAME = pd.DataFrame({"x.1": [40.0, 20, 10], "x.0": [4.0, 2, 1]})
AS_GIVEN = [[4, 40], [2, 20], [1, 10]]
DAYS = pd.to_datetime(["2024-01-04", "2024-01-02", "2024-01-01"])
FOLLOWED = [[1, 10], [2, 20], [2, 20], [4, 40]]
EACH_DAY = [f"2024-01-0{day}" for day in (1, 2, 3, 4)]


@pytest.fixture(scope="module")
def echo():
    return seqc.Model(ECHO)


def test_columns_go_by_name_wherever_the_frame_lies(echo):
    steady = FRAME.set_axis(pd.date_range("2024-01-01", periods=3, freq="MS"))
    for shape in (FRAME, [FRAME], {"x": FRAME}, [{"x": FRAME}], {"x": [FRAME]}, [(FRAME, FRAME)], [steady]):
        assert echo.predict(shape)[0].tolist() == AS_GIVEN
    other = FRAME.set_axis(["q", "p"], axis=1)
    with pytest.raises(ValueError, match=r"data\[1\] has no column `x`, only `q`, `p`"):
        echo.predict([FRAME, other])
    assert np.array_equal(*echo.predict({"x": [other, other[["p", "q"]]]}))


@pytest.mark.parametrize(
    ("index", "times"),
    [
        (DAYS, EACH_DAY),
        (DAYS.date, EACH_DAY),
        (DAYS.astype(str), EACH_DAY),
        (pd.to_timedelta([3, 1, 0], unit="min"), [0, 60, 120, 180]),
        (
            pd.PeriodIndex(["2024-01-22", "2024-01-08", "2024-01-01"], freq="W"),
            ["2024-01-01", "2024-01-08", "2024-01-15", "2024-01-22"],
        ),
        (pd.PeriodIndex(["2024", "2022", "2021"], freq="Y"), [f"202{year}-01-01" for year in (1, 2, 3, 4)]),
    ],
)
def test_every_index_of_times_is_followed_or_refused(echo, index, times):
    frame = FRAME.set_axis(index)
    for shape in (frame, {"x": frame}):
        [answer] = echo.predict(shape)
        assert (answer["time"], answer["y"].tolist()) == (times, FOLLOWED)
    assert echo.predict(frame.reset_index(names="t"), time="t")[0]["time"] == times
    for shape in ([frame], [{"x": frame}], [frame[::-1]]):
        with pytest.raises(ValueError, match=r"data\[0\] has an index that may order its rows"):
            echo.predict(shape)
    for shape in (frame, [frame]):
        assert echo.predict(shape, time="none")[0].tolist() == AS_GIVEN


def test_frames_with_dates_are_joined_as_the_message_says(echo):
    frames = [FRAME.assign(when=DAYS.astype(str))] * 2
    with pytest.raises(ValueError, match=r"a column `when` that may order its rows.*pd\.concat"):
        echo.predict(frames)
    answers = echo.predict(pd.concat(frames, keys=range(len(frames)), names=["id"]), group="id")
    assert [(each["group"], each["time"], each["y"].tolist()) for each in answers] == [
        (group, EACH_DAY, FOLLOWED) for group in "01"
    ]


@pytest.mark.parametrize("count", [1, 3, 40_000])  # the last comes in parts
def test_dated_answers_have_their_times_even_in_order(echo, count):
    days = pd.date_range("1950-01-01", periods=count)
    frame = pd.DataFrame({"x.0": np.arange(count), "x.1": 0}, index=days)
    [answer] = echo.predict(frame)
    assert answer["time"] == days.astype(str).tolist()
    assert answer["y"][:, 0].tolist() == list(range(count))


def test_scores_and_shown_values_name_their_groups():
    model = seqc.Model(AGREE)
    model.train(agreements(8), epochs=1, quiet=True)
    rows = pd.DataFrame({"id": ["b", "a", "b"], "text": ["the", "cat", "cats"], "verb": "is"})
    same = [("the cats", "is"), ("cat", "is")]
    scores = model.score(rows, group="id")
    assert [(each["group"], each["score"]) for each in scores] == list(
        zip("ba", model.score(same), strict=True)
    )
    shown = model.inspect(rows, group="id", show="rnn")
    assert [each["group"] for each in shown] == ["b", "a"]
    assert np.array_equal(shown[0]["value"], model.inspect(same, show="rnn")[0])
