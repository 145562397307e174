"""A table as people save it gives the series of a clean one, or an error that names the cause."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tsfoundry.hub import InputError

NAN = np.nan
ROWS = ["2024-01-13,1234.5,-2", "2024-01-14,7.25,", "2024-01-15,0.5,30"]
HEADER = "date,load,temp"
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"
VALUES = np.float32([[1234.5, 7.25, 0.5], [-2, NAN, 30]])
GERMAN = CLEAN.replace(",", ";").replace(".", ",")

SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1234", "1.234"),
    "thousands spaces": GERMAN.replace("1234", "1\u202f234"),
    "thousands apostrophes": CLEAN.replace("1234", "1'234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "currency": CLEAN.replace("1234.5", '"$1,234.50"').replace("-2", "-$2"),
    "brackets": CLEAN.replace("-2", "(2)"),
    "trailing minus": CLEAN.replace("-2", "2-"),
    "typographic minus": CLEAN.replace("-2", "−2"),
    "full-width digits": CLEAN.replace(",30", ",３０"),
    "exponent": CLEAN.replace("1234.5", "1.2345E+03"),
    "separator hint": "sep=;\n" + GERMAN,
    "spaces": CLEAN.replace(",", ", "),
    "spaces and quotes": CLEAN.replace(",", ", ").replace("1234.5", '"1,234.5"'),
    "all quoted": "\n".join('"' + row.replace(",", '","') + '"' for row in [HEADER, *ROWS]),
    "title": "Load, by day\n\n" + CLEAN,
    "title with a comma above semicolons": "Load, by day\n" + GERMAN,
    "padded metadata": "Station,12,\nExported,2024-02-01,\n,,\n" + CLEAN,
    "comments": "# exported 2024-02-01\n# by a logger\n" + CLEAN,
    "units": "\n".join([HEADER, ",kW,°C", *ROWS]),
    "groups": ",site,site\n" + CLEAN,
    "fence": f"```csv\n{CLEAN}```\n",
    "empty rows": "\n".join([HEADER, "", ROWS[0], ",,", ROWS[1], "  ", ROWS[2], ",,", ""]),
    "total": CLEAN + "Total,1242.25,28\n",
    "notes": CLEAN + "\nSource: a meter\n",
    "header again": "\n".join([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header only": "\n".join([HEADER, *(row + "," for row in ROWS)]),
    "short row": CLEAN.replace("7.25,", "7.25"),
    "newest first": "\n".join([HEADER, *ROWS[::-1]]),
    "row twice": CLEAN + ROWS[0],
    "row numbers": "\n".join(["," + HEADER, *(f"{number},{row}" for number, row in enumerate(ROWS))]),
    "id for each row": "\n".join(["id," + HEADER, *(f"{number + 7},{row}" for number, row in enumerate(ROWS))]),
    "text column": "\n".join([HEADER + ",note", ROWS[0] + ",ok", ROWS[1] + ',"a,\nb"', ROWS[2] + ","]),
    "calendar columns": "\n".join([HEADER + ",year,Month", *(row + ",2024,01" for row in ROWS)]),
    "date of export": "\n".join(["at," + HEADER.replace("date", "on"), *("2024-05-01," + row for row in ROWS)]),
    **{f"missing as {text}": CLEAN.replace("7.25,", f"7.25,{text}") for text in ["NA", "null", "#N/A", "-", "inf"]},
}


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_table_reads_as_the_clean_one(read, name):
    [series] = read(SAVED[name])
    assert (str(series.start), series.freq, series.variate_names) == ("2024-01-13", "D", ("load", "temp"))
    assert series.target.dtype == np.float32
    assert_array_equal(series.target, VALUES)


@pytest.mark.parametrize(
    ("text", "names", "values"),
    [
        ("a,b\n1,2\n3,4\n", ("a", "b"), [[1, 3], [2, 4]]),
        ("1.5,2\n3,4\n", ("target_0", "target_1"), [[1.5, 3], [2, 4]]),
        ("1.5 2\n3 4\n", ("target_0", "target_1"), [[1.5, 3], [2, 4]]),
        ("0,1\n0.5,2.5\n3.5,4.5\n", ("0", "1"), [[0.5, 3.5], [2.5, 4.5]]),
        (",0,1\n0,5,6\n1,7,8\n", ("0", "1"), [[5, 7], [6, 8]]),
        ("773,767,717\n0.5,2.5,1.5\n3.5,4.5,2\n", ("773", "767", "717"), [[0.5, 3.5], [2.5, 4.5], [1.5, 2]]),
        ("y\n1,5\n2,25\n", ("y",), [[1.5, 2.25]]),
        ("y\n1\n\n3\n\n", ("y",), [[1, NAN, 3]]),
        ("y\n0\n1\n2\n", ("y",), [[0, 1, 2]]),
        ("# a note\ny\n-\n1\n2\n", ("y",), [[1, 2]]),
        ("5\n6\n9\n", ("target",), [[5, 6, 9]]),
        ("a,b\n-,-\n1,2\n3,4\n", ("a", "b"), [[1, 3], [2, 4]]),
        ("a,b\n,2\nNaN,NaN\n3,4\n", ("a", "b"), [[NAN, NAN, 3], [2, NAN, 4]]),
        ("a,b\n1,2\n3,4\nTotal,6\n", ("a", "b"), [[1, 3], [2, 4]]),
        ("y\n" + "2\n" * 12 + "24\n", ("y",), [[2] * 12]),
        ("t,y\n0,5\n1,6\n2,7\n", ("y",), [[5, 6, 7]]),
        ("t,y\n9,5\n1,6\n2,7\n", ("t", "y"), [[9, 1, 2], [5, 6, 7]]),
        ("step,y\n2000,5\n2001,6\n", ("y",), [[5, 6]]),
        ("a,a\n1,2\n3,4\n", ("a", "a (2)"), [[1, 3], [2, 4]]),
        ("step,y\n4,7\n0,5\n2,6\n8,9\n", ("y",), [[5, 6, 7, NAN, 9]]),
        ("time,y\n0.0,5\n0.1,6\n0.2,7\n0.3,8\n", ("y",), [[5, 6, 7, 8]]),
    ],
)
def test_a_table_without_dates(read, text, names, values):
    [series] = read(text)
    assert not series.dated and series.variate_names == names
    assert_array_equal(series.target, np.float32(values))


def long_table(**labels):
    """Two series of three days, with the given columns of labels."""
    return pd.DataFrame({**labels, "ds": ["2024-01-01", "2024-01-02", "2024-01-03"] * 2, "y": range(6)})


@pytest.mark.parametrize(
    ("labels", "options", "ids"),
    [
        ({"unique_id": list("aaabbb")}, {}, ["a", "b"]),
        ({"Item ID": ["007"] * 3 + ["7"] * 3}, {}, ["007", "7"]),
        ({"country": ["NA"] * 3 + ["NL"] * 3}, {}, ["NA", "NL"]),
        ({"shop": ["T2"] * 3 + ["T10"] * 3, "region": "north", "note": list("uvwxyz")}, {}, ["T2", "T10"]),
        ({"shop": ["Zu\u0308rich", "Zürich ", "Zürich", "é", "é", "é"]}, {}, ["Zürich", "é"]),
        ({"shop": ["a|1"] * 3 + ["a|2"] * 3}, {}, ["a|1", "a|2"]),
        ({"shop": ["'s-Hertogenbosch"] * 3 + ["Total"] * 3}, {}, ["'s-Hertogenbosch", "Total"]),
        ({"store_id": [1, 1, 1, 2, 2, 2]}, {}, ["1", "2"]),
        ({"store": [1, 1, 1, 2, 2, 2], "item": "x"}, {"id_columns": ["store", "item"]}, ["1/x", "2/x"]),
    ],
)
@pytest.mark.parametrize("order", [[0, 1, 2, 3, 4, 5], [5, 2, 4, 1, 3, 0]])
def test_long_tables_are_split_by_their_ids(read, labels, options, ids, order):
    panel = read(long_table(**labels).iloc[order].to_csv(index=False), **options)
    assert {series.item_id: series.target.tolist() for series in panel} == {ids[0]: [[0, 1, 2]], ids[1]: [[3, 4, 5]]}


def test_two_text_columns_make_the_id_where_one_is_not_enough(read):
    frame = pd.concat([long_table(shop=list("aaabbb"), item=item) for item in "xy"])
    assert [series.item_id for series in read(frame.to_csv(index=False))] == ["a/x", "a/y", "b/x", "b/y"]


def test_a_flag_on_one_repeated_row_does_not_split_a_series(read):
    frame = pd.DataFrame({"date": pd.date_range("2024", periods=200), "flag": ["ok", "checked"] * 100, "y": 1})
    with pytest.raises(InputError, match="two rows for 2024-01-01"):
        read(frame.to_csv(index=False) + "2024-01-01,checked,2\n")


@pytest.mark.parametrize("header", ["2020,2021,2022", "2020-01-01,2021-01-01,2022-01-01"])
def test_a_row_for_each_series_with_dates_across(read, header):
    panel = read(f"country,{header}\nChad,1.5,2,3\nPeru,4,,6\n")
    assert [(series.item_id, str(series.start)) for series in panel] == [("Chad", "2020"), ("Peru", "2020")]
    assert_array_equal(panel[1].target, [[4, NAN, 6]])


def test_options_choose_columns_and_missing_values(read):
    [series] = read(CLEAN.replace("0.5", "-999").replace("7.25", "off"), target_columns="load", missing=[-999, "off"])
    assert series.variate_names == ("load",)
    assert_array_equal(series.target, [[1234.5, NAN, NAN]])


@pytest.mark.parametrize(("rule", "value"), [("first", 0.5), ("last", 1.5), ("mean", 1), ("sum", 2)])
def test_a_rule_settles_two_values_for_one_time(read, rule, value):
    panel = read(CLEAN + "2024-01-15,1.5,30\n", duplicates=rule)
    assert panel[0].target[0, 2] == value and f"1 row for a time already read (kept the {rule})" in panel.summary()


@pytest.mark.parametrize(("mark", "value"), [(".", 1.234), (",", 1234)])
def test_an_open_decimal_mark_is_asked_for(read, mark, value):
    text = "date;y\n2024-01-01;1.234\n2024-01-02;567\n"
    with pytest.raises(InputError, match=r"line 2, column 'y': '1.234' may have .* --decimal"):
        read(text)
    assert read(text, decimal=mark)[0].target[0, 0] == np.float32(value)


def test_one_column_settles_the_decimal_mark_of_another(read):
    assert read('a,b\n1.234,"0,5"\n2.345,"1,5"\n')[0].target.tolist() == [[1234, 2345], [0.5, 1.5]]
    assert read('a,b\n"1,234",0.5\n"2,345",1.5\n')[0].target.tolist() == [[1234, 2345], [0.5, 1.5]]


def test_faults_far_below_the_first_rows_are_seen(read):
    text = pd.DataFrame({"date": pd.date_range("2020", periods=900), "y": 1.5}).to_csv(index=False)
    assert_array_equal(
        read(text + '2022-06-19,"1,000.5"\n2022-06-20,NA\nTotal,9\n')[0].target[0, -3:], [1.5, 1000.5, NAN]
    )
    for row, cause in [("2022-06-19,1,5", "line 902 has more fields"), ("2022-06-19,x", "line 902, column 'y'")]:
        with pytest.raises(InputError, match=cause):
            read(text + row)


def test_another_encoding_is_named_not_guessed(read):
    text = CLEAN.replace("temp", "°C")
    for encoding in ("cp1252", "utf-16"):
        with pytest.raises(InputError, match=r"not utf-8 text.*--encoding"):
            read(text.encode(encoding))
        assert read(text.encode(encoding), encoding=encoding)[0].variate_names == ("load", "°C")


def test_the_summary_says_what_was_read_and_left_out(read):
    assert read("Title\n" + SAVED["text column"] + "\nTotal,1,2,").summary() == (
        "data: 1 series, 2 variates, 3 steps, frequency D, 2024-01-13 to 2024-01-15, 1 value missing (16.7%); "
        "left out 1 row of text above the data, 1 row of totals or notes, 1 text column ('note')"
    )


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("", {}, "empty"),
        ("\ufeff", {}, "empty"),
        ("\n \n", {}, "empty"),
        (HEADER, {}, "no rows of data"),
        ("name,colour\nfig,red\nyam,tan\n", {}, "no column holds numbers"),
        ("date,colour\n2024-01-01,red\n2024-01-02,tan\n", {}, "no column holds numbers"),
        ("date,y\n2024-01-01,nan\n2024-01-02,nan\n", {}, "every value is missing"),
        (CLEAN.replace("7.25", "about 7"), {}, "line 3, column 'load': 'about 7' is not a number"),
        (CLEAN.replace("7.25", '"7,25"'), {}, "line 3, column 'load': '7,25' is not a number with the decimal mark"),
        (CLEAN.replace("7.25", "1e39"), {}, "line 3, column 'load'.*beyond float32"),
        (CLEAN.replace("0.5", "0,5"), {}, "line 4 has more fields than the header"),
        (CLEAN.replace("7.25,", '7.25,"'), {}, "quote on line 3 is never closed"),
        (CLEAN.replace("2024-01-14", "2024-02-30"), {}, "line 3, column 'date': '2024-02-30' is not a date"),
        (CLEAN.replace("2024-01-14", ""), {}, "line 3, column 'date': '' is not a date"),
        (CLEAN + "2024-01-13,5,5\n", {}, r"two rows for 2024-01-13 .*\(line 2 and line 5\).*--duplicates"),
        (long_table(store=[1, 1, 1, 2, 2, 2]).to_csv(index=False), {}, "--id-column"),
        (long_table(id=["a", "", "", "b", "", ""]).to_csv(index=False), {}, "line 3, column 'id'.*names no series"),
        (CLEAN + "date,temp,load\n2024-01-16,1,2\n", {}, "line 5 begins a second table"),
        ("date\ty\n2024-01-01\t1.234\n2024-01-02\t987\n", {}, "--decimal"),
        (CLEAN, {"time_column": "when"}, "Unknown column 'when'. Known: date, load, temp"),
        (CLEAN, {"frequency": "D"}, "Unknown reading option 'frequency'"),
        (CLEAN, {"freq": "often"}, "Unknown frequency"),
        (CLEAN, {"timezone": "Mars"}, "not a time zone"),
        (CLEAN, {"encoding": "klingon"}, "not an encoding"),
    ],
)
def test_a_fault_gets_one_line_that_names_it(read, text, options, cause):
    with pytest.raises(InputError, match=cause) as error:
        read(text, **options)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(("first", "meters"), [(0, ["a"]), (1, ["a", "b"])])
def test_a_row_for_each_day_and_a_column_for_each_hour(read, first, meters):
    values = np.arange(len(meters) * 72.0).reshape(-1, 24)
    frame = pd.DataFrame(values, columns=[f"{hour % 24}:00" for hour in range(first, first + 24)])
    frame.insert(0, "date", [f"2024-01-{day}" for day in (13, 14, 15)] * len(meters))
    panel = read(frame.assign(meter=np.repeat(meters, 3), total=values.sum(1)).to_csv(index=False))
    assert "'total'" in panel.summary()
    assert [series.start for series in panel] == [pd.Period("2024-01-13", "h") + first] * len(meters)
    assert_array_equal([series.target[0] for series in panel], values.reshape(-1, 72))


def test_a_row_for_each_year_and_a_column_for_each_month(read):
    months = pd.date_range("2000", periods=12, freq="MS").strftime("%b")
    frame = pd.DataFrame(np.arange(36.0).reshape(3, 12), pd.Index([2000, 2001, 2002], name="Year"), months)
    [series] = read(frame.to_csv())
    assert series.start == pd.Period("2000-01", "M")
    assert_array_equal(series.target, [np.arange(36)])
