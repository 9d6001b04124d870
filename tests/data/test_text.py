"""Text that holds measurements is read as them, and any doubt is told."""

import datetime
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from mbselect import STMBSelector
from mbselect._data.reading import text
from mbselect._data.reading.text import read_target_text, read_text
from mbselect.exceptions import DataWarning

pytestmark = pytest.mark.filterwarnings("error::mbselect.exceptions.DataWarning")

PRICES = np.arange(-10, 20) * 250.25
DAYS = pd.date_range("1969-01-05", "2068-12-01", periods=30).normalize().as_unit("us")
EVEN = [str(2 * number) for number in range(30)]


@pytest.mark.parametrize(
    "style",
    [
        *("{}", " {:+e} ", "{:,.2f}", "${:,.2f}", "R$ {:.2f}", "CHF{:.2f}", "{:.2f} EUR", "{}%"),
        *("Rs. {:.2f}", "{:.2f}\u00a0zł", "₩{}", "{} kg", "{}m²", "{} km/h", "{} °C", "{} sq ft"),
        *("${} USD", "{} mg/m3", "{}円"),
    ],
)
def test_amounts(style):
    assert_array_equal(read_text(list(map(style.format, PRICES)), "x"), PRICES)


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        *(("-$5.5", -5.5), ("($5.5)", -5.5), ("$ (5.5)", -5.5), ("5.5-", -5.5), ("$.5", 0.5)),
        *(("1,23,456.5", 123456.5), ("1\u2019234.5", 1234.5), ("€ 12,-", 12)),
        *(("1.234,5", 1234.5), ("-inf", -np.inf), (2.5, 2.5), ("", np.nan), ("nan", np.nan)),
    ],
)
def test_one_amount_among_plain_numbers(cell, number):
    assert_array_equal(read_text([cell, *EVEN], "x"), [number, *range(0, 60, 2)])


@pytest.mark.parametrize(
    "style",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%m/%d/%y", "%d-%b-%y", "%b. %d, %Y", "%Y-%b-%d"),
        *("%A, %B %d, %Y", "%a %dth of %B %Y", "%Y年%m月%d日", "%Y-%m-%dT00:00:00.000Z"),
        *("%Y-%m-%d 02:00 GMT+2", "%Y-%m-%d 05:30:00 +0530"),
        *("%B %d, %Y at 12 AM", "%m/%d/%Y 1:00 p.m. UTC+13", "%d/%b/%Y:01:00:00 +0100"),
        *("%a, %d %b %Y 00:00:00 GMT", "%a %b %d %Y 01:00:00 GMT+0100 (CET)"),
    ],
)
def test_dates(style):
    cells = [day.strftime(style) for day in DAYS]
    assert_array_equal(read_text(cells, "x"), DAYS)


@pytest.mark.parametrize("style", ["%Y-%m", "%B %Y", "%m/%Y"])
def test_a_month_is_its_first_day(style):
    firsts = pd.DatetimeIndex([day.replace(day=1) for day in DAYS]).as_unit("us")
    assert_array_equal(read_text(DAYS.strftime(style).tolist(), "x"), firsts)


@pytest.mark.parametrize(
    "style", ["P{}", "row {}", "SKU {}", "{:05}", "{}-A", "1.{}.3", "{}@a.org", f"{'9' * 17}{{}}"]
)
def test_names_and_codes_stay_categories(style):
    assert read_text([style.format(number) for number in range(5, 95, 3)], "x") is None


def test_the_point_of_an_abbreviation_is_no_decimal_mark():
    assert_array_equal(read_text([f"Rs.{cell}" for cell in EVEN], "x"), range(0, 60, 2))


def test_digits_are_numbers_in_a_column_and_classes_in_a_target():
    assert_array_equal(read_text([str(number) for number in range(1, 31)], "x"), range(1, 31))
    assert read_target_text(EVEN, "y", 30) is None


@pytest.mark.parametrize("style", ["{}.1", "{} kg", "${}"])
def test_a_targets_labels_are_classes_if_they_repeat(style):
    labels = list(map(style.format, range(30)))
    with pytest.warns(DataWarning, match="read as 30 classes.*convert it to numbers"):
        assert read_target_text(labels, "y", 600) is None
    assert read_target_text(labels, "y", 40)[7] // 1 == 7


def test_a_named_zone_is_told():
    with pytest.warns(DataWarning, match="times in JST.*as the clock showed"):
        assert_array_equal(read_text(DAYS.strftime("%d %b %Y 00:00 JST").tolist(), "x"), DAYS)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([f"01/{month:02}/2024" for month in range(1, 13)], "day or the month.*to_datetime"),
        (pd.date_range("2023", periods=400).strftime("%y-%m-%d"), "year may come first"),
        (["01/13/2024", *DAYS.strftime("%d/%m/%Y")], "both orders"),
        (["2023-02-30", *DAYS.strftime("%Y-%m-%d")], "dates with text such as '2023-02-30'"),
        (["trace", *EVEN], "numbers with text such as 'trace'.*NaN"),
        (["12b", *EVEN], "numbers with text such as '12b'"),
        (["950", *(f"{cell}K" for cell in EVEN)], "mixes the units"),
        (["1.5", "1,5", *EVEN], "no number with a decimal"),
        ([f"{cell} {unit}" for cell in EVEN for unit in "gt"], r"units \['g', 't'\].*one unit"),
        ([f"{day}. Oktober 2024" for day in range(1, 30)], "no plain number or known date"),
        ([f"8:{minute}" for minute in range(10, 60)], "no plain number or known date"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_doubtful_text_stays_categories_with_a_warning(cells, message):
    with pytest.warns(DataWarning, match=f"Column 'x' .*{message}"):
        assert read_text(list(cells), "x") is None


@pytest.mark.parametrize(
    ("cell", "number", "message"),
    [("1,234", 1234, "read as thousands"), ("?", np.nan, "read as missing")],
)
def test_a_guess_is_told(cell, number, message):
    with pytest.warns(DataWarning, match=f"Column 'x' .*{message}"):
        assert_array_equal(read_text([cell, *EVEN], "x")[0], number)


def test_identifiers_are_given_up_after_a_sample(monkeypatch):
    seen, read_amount = [], text.read_amount
    monkeypatch.setattr(text, "read_amount", lambda cell: seen.append(cell) or read_amount(cell))
    assert read_text([f"user{number}" for number in range(10_000)], "x") is None
    assert 0 < len(seen) < 100


@pytest.mark.parametrize("seed", range(3))
def test_dates_as_text_are_found_and_handed_back_as_text(make_frame, seed):
    random = np.random.default_rng(seed)
    days = random.integers(0, 3000, 600)
    visits = [str(datetime.date(2015, 1, 1) + datetime.timedelta(int(day))) for day in days]
    y = days / 900 + random.normal(size=600)
    X = make_frame({"noise": random.normal(size=600), "visit": visits})
    selector = STMBSelector(0.01).fit(X, y)
    assert selector.blanket_.members == ("visit",)
    assert selector.transform(X)["visit"].to_list() == visits
    for dtype in (str, bytes, object):
        assert STMBSelector().fit(np.array(visits, dtype)[:, None], y).blanket_.members == (0,)


def test_without_any_extra_iso_dates_are_read_and_others_are_told():
    code = (
        "import sys; sys.modules.update(pandas=None, pyarrow=None, dateutil=None); "
        "from mbselect._data.reading.text import read_text; "
        "print(read_text([f'1970-05-{day}' for day in range(10, 30)], 'x')[0], "
        "read_text([f'May {day}, 1970' for day in range(1, 20)], 'x'))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.split() == ["1970-05-10T00:00:00.000000", "None"], done.stderr
    assert "need python-dateutil" in done.stderr
