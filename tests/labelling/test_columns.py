"""A column is typed once, and then read in the same way wherever its cells come from."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fsl import FslError, TableLabeller
from fsl.labelling import dates, texts
from fsl.labelling.columns import Column, fit_columns
from tests.labelling.made import coloured, first, share_right, write_backbone


def fitted(cells, kind=None):
    (column,) = fit_columns(pd.DataFrame({"c": cells}), {"c": kind} if kind else {})
    return column


def read(column, *cells):
    return column.read(pd.Series(cells, dtype=object)).tolist()


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["00417", "01200", "09000"], "category"),
        (["1,5", "2", "NA", "3,25"], "number"),
        (["05", *map(str, range(95, 130))], "number"),
        (["2024-03-05", "7 Mar 2024", "March 9, 2024", "45360"], "date"),
        (["1648-10-24", "9999-12-31", "2024-03"], "date"),
        (["2024年3月5日", "2024年12月25日"], "date"),
        (["1.2.10", "1.3.11", "2.0.12"], "category"),
        (["May", "June", "March"], "category"),
        (["a.png", "b.png"], "category"),
        (["วันนี้เราพูดถึงฟุตบอลและนักกีฬา", "วันนี้เราพูดถึงธนาคารและดอกเบี้ยเงินฝาก"], "text"),
    ],
)
def test_types_are_found_from_text(cells, kind):
    assert fitted(cells * 5).kind == kind


def test_excels_serial_numbers_are_dates_if_the_name_says_so():
    frame = pd.DataFrame({"order_date": ["45292", "45300.5"], "salary": [45292, 45300], "day": [1, 2]})
    assert [column.kind for column in fit_columns(frame, {})] == ["number", "date", "number"]


def test_types_can_be_named():
    frame, y = pd.DataFrame({"Zip": [10, 20, 31, 47] * 5, "n": ["01", "02"] * 10}), [*"ab"] * 10
    assert TableLabeller(category=["zip"], number="n").fit(frame, y).columns_ == {"zip": "category", "n": "numbers"}
    assert read(fitted([45292, 45293], "date"), "2024-01-01") == [19723]
    for wrong, message in (({"date": ["zap"]}, "Did you mean 'zip'"), ({"date": ["zip"]}, "which is not a date")):
        with pytest.raises(FslError, match=message):
            TableLabeller(**wrong).fit(frame, y)
    with pytest.raises(FslError, match="both name 'n'"):
        TableLabeller(category=["n"], number=["n"]).fit(frame, y)


def test_spellings_of_a_value_are_one_value():
    assert read(fitted(["Paris", "Rome"] * 9), "Paris.", " PARIS", "Ｐaris", "Par\u200bis") == ["paris"] * 4
    assert read(fitted(["007", "010", "X1"] * 9), "007", 7, 7.0, "7.0") == ["7"] * 4
    assert read(fitted(["007", "07", "X1"] * 9), "007", "07") == ["007", "07"]


@given(st.dates(pd.Timestamp("1970-01-01").date(), pd.Timestamp("2060-01-01").date()), st.booleans())
def test_a_date_is_the_same_in_every_spelling(day, day_first):
    number, numeric = (day - day.replace(1970, 1, 1)).days, "%d/%m/%Y" if day_first else "%m/%d/%Y"
    forms = ["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d %b %Y", "%B %d, %Y", "%Y-%m-%dT00:00:00Z", numeric]
    cells = [*(day.strftime(form) for form in forms), number + dates.EXCEL_EPOCH, pd.Timestamp(day)]
    assert read(Column("c", "date", day_first=day_first), *cells) == [number] * len(cells)


def test_a_cell_that_does_not_match_the_fitted_type_is_an_error():
    iso, british = fitted(["2024-01-05", "2024-02-25"]), fitted(["05/01/2024", "25/02/2024"])
    assert read(iso, "25/02/2024") == read(british, "25/02/2024") == read(british, "2024-02-25")
    assert read(iso, "05.01.2024", "01/25/2024") == read(iso, "2024-01-05", "2024-01-25")
    for column, cell in ((iso, "05/01/2024"), (british, "02/25/2024"), (iso, "soon"), (fitted([1, 2]), "many")):
        with pytest.raises(FslError, match=f"The column 'c' has '{cell}' in the row '0'"):
            read(column, cell)
    with pytest.raises(FslError, match="day first and with the month first"):
        fitted(["25/01/2024", "01/25/2024", "26/01/2024"])


def test_an_invalid_cell_among_the_fitted_rows_stays_missing(capsys):
    column = fitted([*map(str, range(40)), "tbd"])
    assert "1 such cell(s) count as missing" in capsys.readouterr().err
    assert np.isnan(read(column, "tbd", "inf", None)).all()


def test_a_row_gets_the_same_prediction_as_text_and_as_pandas_reads_it():
    rows = [
        f"{['007', '010', 'X1'][i % 3]},{['NA', 'EU'][i % 2]},{i % 7}.50,{i % 5 == 0},2024-01-{1 + i % 28:02}"
        for i in range(60)
    ]

    def table(lines, **how):
        return pd.read_csv(io.StringIO("\n".join(["code,region,price,sale,day", *lines])), **how)

    cells = table(rows, dtype=str, keep_default_na=False)
    labeller = TableLabeller().fit(cells, first(np.arange(60) % 3, 6))
    alone = [labeller.predict_proba(table([row], parse_dates=["day"]))[0] for row in rows[:6]]
    assert np.array(alone) == pytest.approx(labeller.predict_proba(cells)[:6], abs=1e-5)
    assert labeller.predict(cells).tolist() == [0, 1, 2] * 20


@pytest.mark.parametrize("written", ["{:05}".format, int])
def test_numeric_codes_are_also_read_as_categories(written):
    rng = np.random.default_rng(0)
    which, codes = rng.integers(12, size=300), np.sort(rng.integers(1000, 9999, 12))
    frame = pd.DataFrame(rng.normal(size=(300, 3))).add_prefix("x").assign(branch=[*map(written, codes[which])])
    assert share_right(TableLabeller(), frame, which % 3, 20) > 0.95


def test_words_need_no_spaces():
    rng, truth = np.random.default_rng(0), np.arange(60) % 2
    words = [["ข้าวผัด", "ก๋วยเตี๋ยว", "ต้มยำ", "ส้มตำ", "น้ำปลา"], ["ฟุตบอล", "นักกีฬา", "เทนนิส", "ว่ายน้ำ", "ผู้ตัดสิน"]]
    assert share_right(TableLabeller("words"), ["และ".join(rng.choice(words[c], 4)) for c in truth], truth, 5) > 0.95


@pytest.mark.parametrize("cells", [["😀 🎉", "😡 💥"], [["red", "round"], ["blue"]]])
def test_a_text_may_have_no_words_or_be_a_list(cells):
    assert share_right(TableLabeller("words"), pd.DataFrame({"text": cells * 9}), np.arange(18) % 2, 2) == 1


def test_only_other_languages_need_the_second_encoder():
    english = [f"My card number {i} has not arrived yet" for i in range(30)] + ["oven flour broth", "12 34", "ok"]
    german = [f"Meine Karte Nummer {i} ist noch nicht angekommen" for i in range(5)]
    assert [texts.is_english(each) for each in (english, german, english + german)] == [True, False, False]


def test_photos_are_read_from_the_folder_of_the_table(tmp_path):
    (folder := tmp_path / "shop" / "photos").mkdir(parents=True)
    for i, photo in enumerate(coloured(20)):
        photo.save(folder / f"{i}.png")
    frame, truth = pd.DataFrame({"picture": [f"photos\\{i}.png" for i in range(19)] + [None]}), np.arange(20) % 2
    frame.attrs["folder"] = str(folder.parent)
    TableLabeller(backbone=write_backbone(tmp_path / "model")).fit(frame, first(truth, 3)).save("a.fsl")
    labeller = TableLabeller.load("a.fsl")
    assert labeller.columns_ == {"picture": "photo"}
    assert labeller.predict(frame[:19]).tolist() == truth[:19].tolist()
    assert labeller.predict_proba(frame[19:]).max() < 0.7
    with pytest.raises(FslError, match=r"'picture' has 'gone\.png'.*not a file"):
        labeller.predict(frame[:1].assign(picture="gone.png"))
