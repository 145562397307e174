"""Dates, frequencies, time zones and gaps, against the calendars that pandas makes."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tsfoundry.corpus import read_series
from tsfoundry.hub import InputError


def table(times, name="date"):
    return pd.DataFrame({name: times, "y": np.arange(len(times)) + 0.5}).to_csv(index=False)


def check(panel, start, freq, length):
    [series] = panel
    assert series.dated and series.start == pd.Period(start, freq)
    assert_array_equal(series.target, [np.arange(length) + 0.5])


DAYS = pd.date_range("2024-01-10", periods=40)
HOURS = pd.date_range("2024-01-12 22:00", periods=60, freq="h")
MONTHS = pd.date_range("2021-03-01", periods=30, freq="MS")


@pytest.mark.parametrize(
    ("times", "freq", "pattern"),
    [
        *((DAYS, "D", p) for p in ["%d/%m/%Y", "%m/%d/%Y", "%-m/%-d/%y", "%d.%m.%Y", "%d.%m.%y", "%Y/%m/%d", "%Y%m%d"]),
        *((DAYS, "D", p) for p in ["%d %b %Y", "%d-%b-%y", "%B %-d, %Y", "%a, %d %b %Y", "%d%b%Y", "%Y年%-m月%-d日"]),
        *((DAYS, "D", p) for p in ["%d-%m-%Y", "%d-%m-%y", "%y-%m-%d", "%A, %B %d, %Y", "%Y.%m.%d"]),
        *((HOURS, "h", p) for p in ["%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M", "%Y%m%d%H"]),
        *((HOURS, "h", p) for p in ["%Y%m%d%H%M", "%Y%m%dT%H%M%S", "%Y-%m-%d %H:%M:%S.%f", "%Y-%m-%d %H:%M UTC"]),
        *((HOURS, "h", p) for p in ["%Y-%m-%d %H:%M:%S +0530", "%Y-%m-%d %H", "%b %d, %Y, %-I %p"]),
        *((MONTHS, "M", p) for p in ["%Y-%m", "%b %Y", "%b-%y", "%m/%Y", "%YM%m", "%Y%m", "%d/%m/%Y", "%m/%d/%Y"]),
    ],
)
def test_spellings_of_dates(read, times, freq, pattern):
    check(read(table(times.strftime(pattern))), times[0], freq, len(times))


@pytest.mark.parametrize(
    "numbers",
    [
        HOURS.asi8 // 10**9,
        HOURS.asi8 // 10**6,
        HOURS.asi8,
        np.round((HOURS - pd.Timestamp("1899-12-30")) / pd.Timedelta(1, "D"), 5),
    ],
)
def test_unix_time_and_serial_days(read, numbers):
    check(read(table(numbers)), HOURS[0], "h", 60)


@pytest.mark.parametrize(
    ("texts", "start", "freq"),
    [
        (["2023Q4", "2024-Q1", "Q2 2024"], "2023Q4", "Q"),
        (["2024-W51", "2024-W52", "2025-W01"], "2024-12-22", "W-SUN"),
        (["01.02.2024 00:00 - 01.02.2024 01:00", "01.02.2024 01:00 - 01.02.2024 02:00"], "2024-02-01", "h"),
        ([1998, 1999, 2000], "1998", "Y"),
        (["1/13/2024 23:00", "1/14/2024", "1/14/2024 1:00"], "2024-01-13 23:00", "h"),
        (["2024-01-13 23:00", "2024-01-13 24:00", "2024-01-14 01:00"], "2024-01-13 23:00", "h"),
        ([f"31/12/{year % 100:02}" for year in range(1950, 2021)], "1950", "Y"),
        (["2024-01-01 10:00:01", "2024-01-01 10:59:58", "2024-01-01 12:00:03"], "2024-01-01 10:00", "h"),
        (["2024-03-30 23:00Z", "2024-03-31 22:00Z", "2024-04-01 22:00Z"], "2024-03-31", "D"),
    ],
)
def test_other_ways_to_write_the_time(read, texts, start, freq):
    check(read(table(texts)), start, freq, len(texts))


@pytest.mark.parametrize(
    "columns",
    [
        {"Date": HOURS.strftime("%d.%m.%Y"), "Time": HOURS.strftime("%H:%M")},
        {"dteday": HOURS.date, "hr": HOURS.hour},
        {"year": HOURS.year, "month": HOURS.month, "day": HOURS.day, "hour": HOURS.hour},
    ],
)
def test_a_time_in_several_columns(read, columns):
    check(read(pd.DataFrame({**columns, "y": np.arange(60) + 0.5}).to_csv(index=False)), HOURS[0], "h", 60)


def test_serial_days_under_the_name_month(read):
    check(read("When,Values\n" + table((MONTHS - pd.Timestamp("1899-12-30")).days, "Month")), "2021-03", "M", 30)


def test_a_year_and_the_name_of_a_month(read):
    frame = pd.DataFrame({"Year": MONTHS.year, "Month": MONTHS.month_name(), "y": np.arange(30) + 0.5})
    check(read(frame.to_csv(index=False)), "2021-03", "M", 30)


def test_day_or_month_first_is_asked_for(read):
    text = table(["01/02/2024", "01/03/2024", "01/04/2024"])
    with pytest.raises(InputError, match=r"'01/02/2024' are ambiguous. Give --date-format dayfirst or monthfirst"):
        read(text)
    check(read(text, date_format="dayfirst"), "2024-02", "M", 3)
    check(read(text, date_format="monthfirst"), "2024-01-02", "D", 3)
    check(read(text, date_format="%m/%d/%Y"), "2024-01-02", "D", 3)


FREQUENCIES = {
    **{freq: freq for freq in ["100ms", "10s", "min", "15min", "h", "6h", "D", "3D", "B", "W-THU", "2W-SUN"]},
    **{"MS": "M", "ME": "M", "BME": "M", "BMS": "M", "2MS": "2M", "QS": "Q", "QE": "Q", "QS-FEB": "Q-OCT"},
    **{"YS": "Y", "YE": "Y", "YS-JUL": "Y-JUN", "YE-MAR": "Y-MAR", "4W-MON": "4W-MON"},
}


@pytest.mark.parametrize("alias", FREQUENCIES)
def test_frequencies_survive_gaps_and_shuffling(alias):
    times = pd.date_range("2019-03-04", periods=60, freq=alias)
    rng = np.random.default_rng(0)
    for kept in (np.arange(60), rng.permutation([0, 59, *rng.choice(np.arange(1, 59), 45, replace=False)])):
        [series] = read_series(pd.Series(kept, times[kept]))
        assert series.start == pd.Period(times[0], FREQUENCIES[alias])
        assert_array_equal(series.target[0], np.where(np.isin(np.arange(60), kept), np.arange(60), np.nan))


@pytest.mark.parametrize(("start", "freq"), [("2024-03-29", "h"), ("2024-10-25", "30min"), ("2024-10-01", "D")])
def test_daylight_saving_neither_adds_nor_drops_a_step(read, start, freq):
    times = pd.date_range(start, periods=200, freq=freq, tz="Europe/Berlin")
    check(read(table(times)), start, freq, 200)
    check(read_series(pd.Series(np.arange(200) + 0.5, times)), start, freq, 200)
    check(read(table(times.tz_convert("UTC")), timezone="Europe/Berlin"), start, freq, 200)
    header, *rows = table(times.tz_localize(None)).splitlines()
    for ordered in (rows, rows[::-1]):
        check(read("\n".join([header, *ordered]), timezone="Europe/Berlin"), start, freq, 200)


def test_the_repeated_hour_of_autumn_asks_for_the_time_zone(read):
    times = pd.date_range("2024-10-25", periods=99, freq="h", tz="Europe/Berlin").tz_localize(None)
    with pytest.raises(InputError, match=r"2024-10-27 02:00.*--timezone"):
        read(table(times))


def test_irregular_times_are_resampled_only_on_request(read):
    text = table(HOURS.insert(30, HOURS[29] + pd.Timedelta(30, "min")))
    with pytest.raises(InputError, match=r"line 32.* is off the step.*--freq"):
        read(text)
    assert read(text, freq="h", duplicates="mean")[0].target[0, 28:31].tolist() == [28.5, 30, 31.5]
    assert read(text, time_column="none")[0].target.shape == (1, 61)
    [daily] = read(table(HOURS), freq="D", duplicates="first")
    assert str(daily.start) == "2024-01-12" and daily.target.tolist() == [[0.5, 2.5, 26.5, 50.5]]


@pytest.mark.parametrize("stray", ["1900-01-01 00:00:00", "1970-01-01 00:00:01", "9999-12-31 00:00:00"])
def test_a_stray_date_is_refused_cheaply(read, stray):
    text = table(pd.date_range("2024", periods=500, freq="s")) + f"{stray},1\n"
    tracemalloc.start()
    with pytest.raises(InputError, match=rf"line 502.*{stray[:10]}.* lies far from"):
        read(text)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6


def test_a_heart_rate_is_not_an_hour(read):
    frame = pd.DataFrame({"id": ["a"] * 40 + ["b"] * 40, "date": [*DAYS, *DAYS], "HR": range(50, 130)})
    assert [(series.freq, series.variate_names) for series in read(frame.to_csv(index=False))] == [("D", ("HR",))] * 2


def test_series_of_two_frequencies_do_not_share_a_grid(read):
    frame = pd.DataFrame({"id": ["a"] * 40 + ["b"] * 30, "date": [*DAYS, *MONTHS], "y": 1})
    with pytest.raises(InputError, match=r"series 'b' has a slower frequency than others \(D\)"):
        read(frame.to_csv(index=False))


def test_a_long_outage_is_a_gap(read):
    [series] = read(table(HOURS.append(HOURS + pd.Timedelta(300, "D"))))
    assert series.target.shape == (1, 300 * 24 + 60) and np.isfinite(series.target).sum() == 120


@pytest.mark.parametrize(
    ("texts", "options", "cause"),
    [
        (["2024-01-01"], {}, "frequency is unknown.*--freq"),
        (DAYS, {"freq": "B"}, "not a business day"),
        (DAYS, {"freq": "s"}, "40 rows would be spread over"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], {}, "line 4.*not a date"),
        (["2024-01-01 00:00+01:00", "2024-01-01 01:00"], {}, "line 3.*no UTC offset"),
        (["1 janvier 2024", "2 janvier 2024"], {}, "line 2.*--date-format"),
        (["2024-03-31 01:00", "2024-03-31 02:00"], {"timezone": "Europe/Berlin"}, "does not exist in Europe/Berlin"),
    ],
)
def test_times_that_cannot_be_trusted_are_refused(read, texts, options, cause):
    with pytest.raises(InputError, match=cause):
        read(table(texts), **options)


@pytest.mark.parametrize(("freq", "unit"), [("D", "D"), ("MS", "M"), ("h", "h")])
@pytest.mark.parametrize("pattern", ["%d/%m/%Y %H:%M %z", "%d/%m/%Y %H:%M Europe/Berlin"])
def test_a_pattern_with_a_zone_keeps_the_local_date(read, freq, unit, pattern):
    times = pd.date_range("2023-01-01", periods=100, freq=freq, tz="Europe/Berlin").strftime(pattern)
    check(read(table(times), date_format=pattern.replace("Europe/Berlin", "%Z")), "2023-01-01", unit, 100)


@pytest.mark.parametrize(
    ("name", "freq", "unit", "pattern"),
    [
        ("yyyymm", "MS", "M", "%Y%m"),
        ("dt", "B", "B", "%Y%m%d"),
        ("week", "W", "W", "%G%V"),
        ("period", "W", "W", "%G%V"),
        ("year,week", "W", "W", "%G,%V"),
        ("date", "MS", "M", "%m.%d.%Y"),
    ],
)
def test_rare_spellings_are_times_and_not_values_or_steps(read, name, freq, unit, pattern):
    times = pd.date_range("2020-01-01", periods=120, freq=freq)
    check(read(table(times.strftime(pattern), name).replace('"', "")), times[0], unit, 120)


def test_unix_time_needs_a_hint_in_its_name_and_a_large_level_is_a_value(read):
    times = 1_672_531_200_000 + 3_600_000 * np.arange(30)
    for name in ("open_time", "created_at", ""):
        check(read(table(times, name)), "2023-01-01", "h", 30)
    for level in (times, 200_001 + np.arange(30) % 12):
        assert read(table(level, "meter"))[0].variate_names == ("meter", "y")


@pytest.mark.parametrize("years", [range(2000, 2011), range(1990, 2020)])
def test_financial_years(read, years):
    check(read(table([f"{year}-{(year + 1) % 100:02}" for year in years])), str(years[0]), "Y", len(years))


@pytest.mark.parametrize("pattern", ["%y/%m/%d", "%y.%m.%d", "%b %d", "%y%m%d", "%d%m%Y"])
def test_dates_that_would_be_shuffled_or_spread_out_need_their_pattern(read, pattern):
    text = table(pd.date_range("2023-01-01", periods=365).strftime(pattern))
    with pytest.raises(InputError, match="Give --date-format"):
        read(text)
    check(read(text, date_format=pattern), "2023-01-01" if "%y" in pattern.lower() else "1900-01-01", "D", 365)


def test_a_bad_pattern_is_refused(read):
    with pytest.raises(InputError, match="column 'date'"):
        read(table(pd.date_range("2023", periods=9)), date_format="%Y-%m-%m")


def test_a_missing_id_is_not_blamed_on_the_clocks(read):
    with pytest.raises(InputError, match="--id-column"):
        read(table(pd.date_range("2023-01-01", periods=9).repeat(3)))
