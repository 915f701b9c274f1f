"""What goes into a paper: table.tex, and the figures as PDF."""

import shutil
import subprocess
from pathlib import Path

import pytest

from fsl.app.reports import figures, layout
from fsl.app.reports.latex import escaped, latex
from fsl.app.reports.layout import Block, Entry, TextTable
from tests.app.tables.made import judged

MEANS = {"gpn": [0.5, 0.51], "smile": [0.76, 0.77], "nearest_mean": [0.83, 0.84]}
AWKWARD = '[1] *a_b & 5% #$ {x} ~^ \\input{x} <|> "`é ő ç λΩ 猫 ą ð\n\nz'


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x_1 & 5%", r"x\_1 \& 5\%"),
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("[1]\n\n*", "{[}1{]} {*}"),
        ("λ-Ne\u0301t 猫", r"$\lambda$-N\'{e}t {[}U+732B{]}"),
    ],
)
def test_names_are_escaped(text, expected):
    assert escaped(text) == expected


def test_a_wide_table_is_split_into_floats_that_stand_alone():
    text = latex(layout.lay_out(*judged(MEANS, "train_tasks=5,10,15,20")), "my_table")
    first, second = text.split(r"\begin{table*}")[1:]
    assert r"\multicolumn{3}{c}{10 tasks}" in first and r"\multicolumn{3}{c}{15 tasks}" in second
    assert r"training tasks. demo\_graph.}" in first and r"demo\_graph (continued).}" in second
    assert r"\label{tab:my-table-2}" in second
    for each in (first, second):
        assert r"(b) SMILE & \textbf{76.50 $\pm$ 6.35} & a & " in each
        assert all(part in each for part in (r"\toprule", r"\bottomrule", "Better than: the letters"))


def test_a_pdf_embeds_truetype_and_a_title_may_hold_dollars():
    plan, aggregates = judged(MEANS)
    plan.titles["gpn"] = r"$\nope$"
    figures.save(figures.plot_table(plan, aggregates), Path("figure"))
    pdf = Path("figure.pdf").read_bytes()
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf


def test_an_axis_ends_where_accuracy_does():
    figure = figures.plot_table(*judged({"nearest_mean": [0.4, 0.9]}))
    assert figure.axes[0].get_xlim() == (0, 100.5)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs TeX")
@pytest.mark.parametrize("options", ["onecolumn", "twocolumn"])
def test_it_compiles(options):
    block = Block(AWKWARD, [AWKWARD, "b"], [[Entry(AWKWARD), Entry(AWKWARD, mark)] for mark in ("best", "second")])
    tables = [layout.lay_out(*judged(MEANS, "train_tasks=5,10,15,20")), TextTable(AWKWARD, [block] * 60, [AWKWARD])]
    body = "".join(latex(table, f"{AWKWARD}{i}") for i, table in enumerate(tables))
    start = rf"\documentclass[{options}]{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}Text."
    Path("paper.tex").write_text(f"{start}\n{body}\\end{{document}}", encoding="ascii")
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:]
    assert "Overfull" not in done.stdout
