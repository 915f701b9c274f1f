"""Format a table as LaTeX floats that compile under pdfLaTeX, whatever characters its text contains."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby

from fsl.app.reports.layout import Block, Entry, TextTable

SIGNS = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", '"': "''"}
SIGNS |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"}
SIGNS |= {character: f"\\{character}" for character in "&%$#_{}"}
# At the start of a row, \\ would take them as arguments.
SIGNS |= {character: f"{{{character}}}" for character in "[]*"}
SIGNS |= {"±": r"$\pm$", "×": r"$\times$", "→": r"$\rightarrow$", "†": r"$^\dagger$", "‡": r"$^\ddagger$", "′": "$'$"}
SIGNS |= {"≤": r"$\leq$", "≥": r"$\geq$", "−": "$-$", "²": "$^2$", "–": "--", "—": "---", "…": r"\ldots{}"}
SIGNS |= {"‘": "`", "’": "'", "“": "``", "”": "''", "ß": r"\ss{}", "ø": r"\o{}", "ł": r"\l{}", "æ": r"\ae{}"}
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi"
_GREEK += " omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
SIGNS |= {sign: f"$\\{name}$" for sign, name in zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", _GREEK.split(), strict=True)}
ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)

MAX_COLUMNS = 9  # the most columns in a float, including the names; more would be scaled too small to read
MAX_FLOATS = 16  # the most floats between page breaks, because LaTeX fails if too many are waiting


def escaped(text: str) -> str:
    """Escape text for LaTeX. A character that the default fonts lack is written as its code point."""

    def one(character: str) -> str:
        if character in SIGNS or " " <= character <= "~":
            return SIGNS.get(character, character)
        letter, *marks = list(unicodedata.normalize("NFD", character))
        if letter.isascii() and len(marks) == 1 and marks[0] in ACCENTS:
            return f"\\{ACCENTS[marks[0]]}{{{letter}}}"
        return f"{{[}}U+{ord(character):04X}{{]}}"

    return "".join(map(one, " ".join(unicodedata.normalize("NFC", text).split())))


def _cell(entry: Entry) -> str:
    command = {"best": r"\textbf", "second": r"\underline"}.get(entry.mark or "")
    return f"{command}{{{escaped(entry.text)}}}" if command else escaped(entry.text)


def _parts(block: Block) -> list[list[int]]:
    """Divide the columns among floats. Each float has the names, and a group of columns is never split."""
    parts, heads = [[0]], block.heads()
    for group, members in groupby(range(1, len(heads)), lambda i: heads[i][0]):
        columns = list(members)
        if group and len(parts[-1]) + len(columns) > MAX_COLUMNS:
            parts.append([0])
        parts[-1] += columns
    return parts


def _tabular(block: Block, columns: list[int]) -> Iterator[str]:
    groups, names = zip(*(block.heads()[i] for i in columns), strict=True)
    yield from (rf"\begin{{tabular}}{{l{'r' * (len(columns) - 1)}}}", r"\toprule")
    if any(groups):
        spans = [(group, [i + 1 for i in at]) for group, at in groupby(range(len(groups)), groups.__getitem__)]
        yield " & ".join(rf"\multicolumn{{{len(at)}}}{{c}}{{{escaped(group)}}}" for group, at in spans) + r" \\"
        yield " ".join(rf"\cmidrule(lr){{{at[0]}-{at[-1]}}}" for group, at in spans if group)
    yield from (" & ".join(map(escaped, names)) + r" \\", r"\midrule")
    yield from (" & ".join(_cell(row[i]) for i in columns) + r" \\" for row in block.rows)
    yield from (r"\bottomrule", r"\end{tabular}}")


def latex(text_table: TextTable, name: str) -> str:
    """Return the LaTeX source. Each float repeats the notes, so it can stand alone, and is labelled tab:NAME-N."""
    lines = [r"% Needs \usepackage{booktabs,graphicx}"]
    floats = [(block, columns) for block in text_table.blocks for columns in _parts(block)]
    for number, (block, columns) in enumerate(floats, 1):
        titles = [text_table.title, block.title + " (continued)" * (columns[1:2] > [1])]
        caption = " ".join(f"{escaped(title).rstrip('.')}." for title in titles if title)
        label = re.sub(r"[^A-Za-z0-9]+", "-", f"{name}-{number}")
        lines += [r"\begin{table*}[tp]", r"\centering", rf"\caption{{{caption}}}", rf"\label{{tab:{label}}}"]
        lines += [
            r"\smallskip\setlength{\tabcolsep}{4pt}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        ]
        lines += _tabular(block, columns)
        if text_table.notes:
            lines += [r"\par\smallskip", r"\parbox{\linewidth}{\scriptsize\raggedright"]
            lines += [*map(escaped, text_table.notes), "}"]
        lines += [r"\end{table*}", *[r"\clearpage"] * (number % MAX_FLOATS == 0), ""]
    return "\n".join(lines)
