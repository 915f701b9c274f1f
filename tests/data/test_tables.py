import datetime
import re
import tempfile
from pathlib import Path

import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from fsl.app.reports.csv_text import as_csv
from fsl.data import delimited, spreadsheet
from fsl.data.dataset import LIMITS, tidy
from fsl.data.numbers import number_formats, read_numbers
from fsl.data.source import find_source
from fsl.data.tables import read_edges, read_items
from fsl.errors import FslError

SOURCE = find_source("graph", path=".")
ITEMS = "id,label,text,x\n1,café,a b,1.5\n2,crème,c,2\n3,,d,\n4,,e,7\n"


def put(content, name="items.csv"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(name)


def items(content=ITEMS, **keys):
    return read_items(put(content), find_source("graph", path=".", **keys))


def labels(*cells, **keys):
    return items("id,label\n" + "".join(f"{i},{cell}\n" for i, cell in enumerate(cells)), **keys).labels


def typed(table):
    """Return the table's features, with the numeric columns parsed."""
    formats = number_formats(table.cells, table.frame.columns)
    return table.frame.assign(**{name: read_numbers(table.cells[name], form)[0] for name, form in formats.items()})


def assert_same(a, b):
    pd.testing.assert_frame_equal(typed(a), typed(b))
    assert a.labels == b.labels


def test_cells_stay_as_they_were_written():
    table = items("ID,Label,x,code,skip\n07,a,NA,007,1\n7,, 2.50 ,\xa0,2\n", columns={"ignore": ["Skip"]})
    assert (table.frame.index.tolist(), table.labels) == (["07", "7"], ["a", None])
    assert table.cells.fillna("gap").to_numpy().tolist() == [["07", "NA", "007", "1"], ["7", "2.50", "gap", "2"]]
    assert [*table.frame] == ["x", "code"]


def test_without_ids_the_rows_are_numbered_and_edges_are_refused(capsys):
    table = items("Tickets\ntext,label\nhello,a\n\nbye,\n")
    assert table.frame.index.tolist() == ["3", "5"]
    assert "no column 'id'" in capsys.readouterr().err
    with pytest.raises(FslError, match="no column 'id' for the edges"):
        read_edges(put("source,target\n3,5\n", "e.csv"), SOURCE, table)


def test_the_ids_may_be_the_text_too():
    assert items("title,label\nA b,x\n", columns={"id": "title", "text": "title"}).frame["title"].tolist() == ["A b"]


def test_new_items_need_no_column_that_we_know():
    table = read_items(put('Export of May\n\nsubject;size\n"a, b, c";1\nd;2\n'), SOURCE, need_labels=False)
    assert typed(table).to_dict("list") == {"subject": ["a, b, c", "d"], "size": [1, 2]}


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (ITEMS + "Total,2,,\n", "Row 6 of items.csv is a total"),
        (ITEMS + "Grand total:,,,10.5\n", "Row 6 of items.csv is a total"),
        (ITEMS + ",TOTAL,,10.5\n", "Row 6 of items.csv is a total"),
        (ITEMS.replace("3,", "\ufeffID,Label,text,x\n3,"), "Row 4 of items.csv repeats the header"),
        (ITEMS.replace(",", "\t").encode("utf-16"), ""),
        (ITEMS.replace(",", ";").replace(".", ","), ""),
        (ITEMS.replace("1.5", '"1,5"'), ""),
        (f"```csv\n{ITEMS}```\n", ""),
    ],
    ids=range(8),
)
def test_a_messy_table_reads_as_the_clean_one(content, note, capsys):
    assert_same(items(content), items())
    said = capsys.readouterr().err
    assert note in said if note else not said


@pytest.mark.parametrize("row", ["total,,the word,3", "Sum,café,,10.5"])
def test_an_item_may_be_called_total(row):
    assert len(items(f"{ITEMS}{row}\n").labels) == 5


@pytest.mark.parametrize("row", ["Total,,,3.5", "Total,17,,", "Subtotal,,,3.5", ",Total,,"])
def test_a_row_that_may_be_a_total_stops_the_reading(row):
    with pytest.raises(FslError, match=r"Row 6 of items\.csv may be a total"):
        items(f"{ITEMS}{row}\n")


def test_a_class_or_a_category_may_be_called_total():
    assert items("label,x\nitem,1\nitem,2\ntotal,3\ntotal,3\n").labels == ["item", "item", "total", "total"]
    assert items("id,label,x\n1,item,1\n2,item,2\n3,total,4\n").labels[-1] == "total"
    assert len(items("loss,label,x\npart,a,1\npart,b,2\ntotal,,3\ntotal,,1\n").labels) == 4
    assert len(items("id,label\nShell,a\nTotal,\n").labels) == 2


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        ("a1,x,1\nb2,,2\nid,label,n\nk3,y,3\n", "header in row 3, below rows that look like items"),
        ("id,label,n\n1,x,1\nlabel,id,n\ny,2,2\n", "repeats the header in another order"),
    ],
    ids=["sorted", "joined"],
)
def test_a_misplaced_header_stops_the_reading(content, fault):
    with pytest.raises(FslError, match=fault):
        items(content)


def test_a_footnote_does_not_become_a_class():
    with pytest.raises(FslError, match=r"Row 4 .* has nothing but the label 'Source: survey'"):
        items("label,x\na,1\nb,2\nSource: survey\n")


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=8))
def test_utf_8_is_never_taken_for_another_encoding(text):
    with tempfile.TemporaryDirectory() as folder:
        path = put(as_csv([{"id": "1", "label": "a", "text": f"<{text}>"}]), f"{folder}/a.csv")
        assert read_items(path, SOURCE).frame["text"].item() == tidy(f"<{text}>")


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Proszę o zwrot pieniędzy za uszkodzoną przesyłkę która została źle zapakowana"),
        ("cp932", "荷物が破損していたので返金をお願いします"),
    ],
    ids=range(2),
)
def test_an_encoding_that_the_text_shows_is_found_even_far_into_a_file(encoding, text):
    rows = "".join(f"{i},{text}\n" for i in range(5000))
    assert {*items(f"id,label\n{'x' * (2**18 - 11)},\n{rows}".encode(encoding)).labels} == {None, text}


@pytest.mark.parametrize("text", ["x", "please send me the money back as the parcel was damaged when it arrived"])
def test_an_encoding_that_a_few_words_cannot_show_must_be_named(text):
    content = ("id,label,text\n" + "".join(f"{i},,{text}\n" for i in range(50)) + "a,błąd,\n").encode("cp1250")
    with pytest.raises(FslError, match=r"cannot be detected\. Name it with encoding"):
        items(content)
    assert items(content, encoding="cp1250").labels[-1] == "błąd"


def test_a_wrong_encoding_is_named():
    for encoding, message in (("utf-8", "not in the utf-8 encoding. Give its encoding with"), ("x", "not a known")):
        with pytest.raises(FslError, match=message):
            items(ITEMS.encode("cp1252"), encoding=encoding)


@pytest.mark.parametrize("mark", ["?", "#N/A", "NaN", "nan"])
def test_a_mark_for_no_label_is_no_class(mark):
    assert labels("a", "b", mark) == ["a", "b", None]
    assert labels("a", mark, missing=[]) == ["a", mark]


@pytest.mark.parametrize(
    "cells",
    [
        ("EU", "", *["NA"] * 9),
        ("a", "a", "", "-"),
        ("a", "", *["none"] * 4),
        ("a", "a", "unknown"),
        ("0", "1", "2", "-1"),
        (".", "!", "?"),
        ("eng", "cmn", "nan"),
    ],
    ids=range(7),
)
def test_a_label_that_may_be_a_class_or_no_label_must_be_settled(cells):
    with pytest.raises(FslError, match=re.escape(f"set missing=[{cells[-1]}]. If it is a class, set missing=[].")):
        labels(*cells)
    assert labels(*cells, missing=[])[-1] == cells[-1]
    assert labels(*cells, missing=[cells[-1]])[-1] is None


@pytest.mark.parametrize("cells", [("dent", "none", ""), ("-1", "0", "1"), ("R&D", "R", "in/out", "")], ids=range(3))
def test_an_ordinary_class_needs_no_settling(cells):
    assert labels(*cells) == [cell or None for cell in cells]


def test_a_known_class_needs_no_settling():
    assert read_items(put("id,label\n1,NA\n"), SOURCE, classes=["NA"]).labels == ["NA"]


@pytest.mark.parametrize("cells", [("1", "01"), ("1.5", '"1,5"'), ("1", "1.000")], ids=range(3))
def test_labels_that_may_be_one_number_are_refused(cells):
    with pytest.raises(FslError, match="Spell them alike"):
        labels(*cells)


def test_spellings_of_one_class_are_merged_and_a_lone_one_is_kept():
    assert labels("1.0", "1", "a\u200b", "a", "\u200b", "2.0", "1.10") == ["1", "1", "a", "a", None, "2.0", "1.10"]


@pytest.mark.parametrize("label", ["a;c", "a / b", "a|b"])
def test_a_list_of_labels_is_not_taken_for_a_class(label):
    with pytest.raises(FslError, match=r"Row 4 .* may be several labels\. If so, set multilabel=true"):
        labels("a", "b", label)
    assert read_items(Path("items.csv"), SOURCE, multilabel=True).labels[-1] == label


@pytest.mark.parametrize("later", ['a 5" nail', "no other quote", 'a nail of 5"'])
def test_a_stray_quote_is_named(later):
    with pytest.raises(FslError, match=r"Row 3 of items\.csv has a cell that begins with a quote"):
        items(f'id\tlabel\ttext\n1\ta\tx\n2\t\t"Stray\n3\t\ty\n4\t\t{later}\n5\t\tz\n')


@pytest.mark.parametrize(
    "content",
    [
        'id,label,text\n1,a,"Stray\n2,b,x\n3,,5"\n',
        'id,text,label\n0,x,a\n4,x\n1,"Stray,a\n\n2,y\n3,5",b\n',
        'text\nx\n"Stray\ny\n5"\nz\n',
    ],
    ids=range(3),
)
def test_two_stray_quotes_do_not_swallow_the_rows_between_them(content):
    with pytest.raises(FslError, match="has a cell that begins with a quote"):
        read_items(put(content), SOURCE, need_labels=False)


@pytest.mark.parametrize("text", ["Hello,\nworld", "Hello\nyes, no, maybe", "Hi, all\nthanks, Bob\nbye, now"])
@pytest.mark.parametrize("columns", [["id", "label", "text"], ["text", "label"]])
def test_prose_may_take_several_lines(text, columns):
    frame = pd.DataFrame({"id": ["r1", "r2"], "label": ["a", "b"], "text": [text, "x, y"]})
    assert items(frame[columns].to_csv(index=False)).frame["text"].tolist() == [text, "x, y"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1250"])
def test_a_file_is_rewritten_as_it_was_saved(encoding):
    top = 'Błędy\r\n\r\nID;Label;Note\r\n1; a;"two\nlines"\r\n\r\n'
    path = put(f'{top}2;b;"x;y"\r\n3;c;\r\n4;d'.encode(encoding))
    sheet = spreadsheet.read_spreadsheet(path, ["id", "label"], code_page="cp1250")
    _, second, third, _ = sheet.rows.index
    assert delimited.rewritten(path, sheet.layout) == path.read_bytes()
    new = delimited.rewritten(path, sheet.layout, {second: {"label": "ż"}, third: None}, [{"id": "5", "by": "me"}])
    assert new == f'{top.replace("Note", "Note;by")}2;ż;"x;y";\r\n4;d\r\n5;;;me\r\n'.encode(encoding)


def test_a_label_that_the_encoding_cannot_hold_is_refused():
    path = put("id,label\n1,é\n".encode("cp1252"))
    layout = spreadsheet.read_spreadsheet(path, ["id"], code_page="cp1252").layout
    with pytest.raises(FslError, match="cp1252 encoding, which has no '猫'"):
        delimited.rewritten(path, layout, added=[{"label": "猫"}])


ROWS = [
    ["ID", "Label", "Unit\nprice", "seen", "ok"],
    [7, 1, 0.1, datetime.datetime(2025, 1, 31), True],
    [10**15 + 1, None, None, datetime.datetime(2025, 2, 1, 8, 30), False],
]
ROWS_CSV = "id,label,unit price,seen,ok\n7,1,0.1,2025-01-31,True\n1000000000000001,,,2025-02-01 08:30:00,False\n"


def test_a_workbook_reads_as_its_csv():
    with xlsxwriter.Workbook("a.XLSX", {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        book.add_worksheet("Notes").write(0, 0, "About this file")
        sheet = book.add_worksheet("Data")
        sheet.write(0, 0, "A title")
        for i, row in enumerate(ROWS):
            sheet.write_row(i + 2, 1, row)
    table = read_items(Path("a.XLSX"), SOURCE)
    assert_same(table, items(ROWS_CSV))
    assert table.rows.tolist() == [4, 5]


def workbook(**sheets):
    with xlsxwriter.Workbook("a.xlsx") as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for i, row in enumerate(rows):
                sheet.write_row(i, 0, row)
    return Path("a.xlsx")


def test_a_stored_number_stays_a_number():
    table = read_items(workbook(a=[["label", "x", "y"], ["a", 1.234, 1.234], ["b", None, "007"]]), SOURCE)
    assert table.cells.fillna(0).to_numpy().tolist() == [[1.234, 1.234], [0, "007"]]


@pytest.mark.parametrize("second", [[["id", "label", "x"], [2, "b", 5]], [["id", "x"], [2, 5]]], ids=range(2))
def test_rows_on_a_second_sheet_are_not_passed_over(second):
    path = workbook(May=[["id", "label", "x"], [1, "a", 5]], June=second)
    with pytest.raises(FslError, match=r"both the sheets 'May' and 'June'.* name the one to read with sheet"):
        read_items(path, SOURCE)
    assert [*read_items(path, find_source("graph", path=".", sheet="june"), need_labels=False).frame.index] == ["2"]


def test_nodes_and_edges_may_share_a_workbook_though_both_have_ids_and_labels():
    path = workbook(e=[["source", "target", "id", "label"], [1, 2, 0, "x"]], n=[["id", "label"], [1, "a"], [2, "b"]])
    assert read_edges(path, SOURCE, read_items(path, SOURCE)).to_numpy().tolist() == [["1", "2", 1]]


@pytest.mark.parametrize(
    ("name", "options"), [("a.jsonl", {"lines": True}), ("a.json", {"lines": True}), ("a.JSON", {"indent": 2})]
)
def test_json_reads_as_its_csv(name, options):
    content = pd.read_csv(put(ITEMS)).to_json(orient="records", force_ascii=False, **options)
    assert_same(read_items(put(f"\ufeff```json\n{content}\r\n\n```", name), SOURCE), items())


def test_json_may_nest_objects_list_labels_and_leave_keys_out():
    lines = '{"id": 9007199254740993, "label": ["a", "b"], "user": {"Age": 3}}\n{"ID": "007", "code": "01"}'
    table = read_items(put(lines, "a.jsonl"), SOURCE, multilabel=True)
    assert (table.frame.index.tolist(), table.labels) == (["9007199254740993", "007"], ["a;b", None])
    assert ([*table.frame], table.cells.iloc[1]["code"]) == (["user.age", "code"], "01")


@pytest.mark.parametrize(
    ("line", "fault"),
    [('{"id": 2,}', r"Line 2 .* not valid JSON"), ("7", r"Row 2 .* not a JSON object"), ('{"x": [1]}', "holds lists")],
)
def test_a_bad_json_line_is_named(line, fault):
    with pytest.raises(FslError, match=fault):
        read_items(put(f'{{"id": 1, "label": "a"}}\n{line}', "a.jsonl"), SOURCE)


def test_parquet_reads_as_its_csv():
    frame = pd.DataFrame(ROWS[1:], columns=ROWS[0]).set_index("ID")
    frame.to_parquet("a.parquet")
    assert_same(read_items(Path("a.parquet"), SOURCE), items(ROWS_CSV))
    frame.assign(tags=[[1], [2, 3]]).to_parquet("a.parquet")
    with pytest.raises(FslError, match=r"'tags' of a\.parquet holds lists"):
        read_items(Path("a.parquet"), SOURCE)


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet"])
def test_a_damaged_file_is_named(name):
    with pytest.raises(FslError, match=f"Cannot read {name}"):
        read_items(put(ITEMS, name), SOURCE)


def test_too_many_rows_are_refused_before_they_are_parsed(monkeypatch):
    monkeypatch.setitem(LIMITS, "rows", 4)
    monkeypatch.setattr(spreadsheet, "SMALL_BYTES", 0)
    monkeypatch.setattr(delimited, "BLOCK", 3)
    assert len(items(ITEMS.replace("a b", '"a\nb\nc"') + "\n\n\n\n").labels) == 4
    monkeypatch.setattr(pd, "read_csv", None)
    with pytest.raises(FslError, match="over the limit of 4 rows"):
        items(ITEMS + "5,,,\n")


def edges(content, **keys):
    return read_edges(put(content, "e.csv"), find_source("graph", path=".", **keys), items()).to_numpy().tolist()


def test_edges_have_ids_and_weights(capsys):
    assert edges("Target;source;weight\n2.0;1;0,5\ntarget;source;weight\n3;4;0\n") == [["1", "2", 0.5], ["4", "3", 0]]
    assert edges("source,target,calls\n1,2,5\n") == [["1", "2", 1]]
    assert "'calls' of e.csv is not read" in capsys.readouterr().err
    assert edges("source,target,calls\n1,2,5\n", columns={"weight": "Calls"}) == [["1", "2", 5]]


@pytest.mark.parametrize(("weight", "fault"), [("-1", "the negative weight -1"), ("", "empty"), ("x", "not a finite")])
def test_a_bad_weight_is_named(weight, fault):
    with pytest.raises(FslError, match=rf"Row 3 of e\.csv has .*{fault}"):
        edges(f"source,target,weight\n1,2,1\n2,3,{weight}\n")


def test_a_missing_column_names_the_setting_that_renames_it():
    with pytest.raises(FslError, match=r"no column named 'label'.* Or set columns\.label=NAME\.$"):
        items("id,team\n1,a\n")
    with pytest.raises(FslError, match=r"Or set columns\.source=NAME and columns\.target=NAME\.$"):
        read_edges(put("from,to\n1,2\n", "edges.csv"), SOURCE, items())
