"""Class names, multilabel and certified precision, through the command."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fsl import FslError, api
from fsl.app.reports.predictions import prediction_summary
from tests.labelling import test_multilabel as several
from tests.labelling import test_names as named

TABLE = ("data=table", "data.path=items.csv")
WORDS = (*TABLE, "data.text_encoder=words")


def table(**columns):
    pd.DataFrame(columns).rename(index="r{}".format).to_csv("items.csv", index_label="id")


def read(name):
    return pd.read_csv(name, dtype=str, keep_default_na=False)


def test_a_table_without_labels_gets_suggestions_or_answers_from_descriptions():
    table(text=named.TEXTS)
    outcome = api.predict(*WORDS, "suggest=next.csv", "suggest_count=3", "out=out.csv")
    assert {named.TRUTH[int(name[1:])] for name in read("next.csv")["id"]} == {*named.TOPICS}
    assert "too few labels" in prediction_summary(outcome) and not Path("out.csv").exists()

    rows = [f"{name},{' '.join(words)}" for name, words in named.TOPICS.items()]
    Path("classes.csv").write_text("\n".join(["Label,Description", *rows]))
    outcome = api.predict(*WORDS, "classes=classes.csv", "save=a.fsl", "report=a.html")
    assert [row["label"] for row in outcome["predictions"]] == named.TRUTH.tolist()
    assert "No accuracy estimate" in prediction_summary(outcome)
    assert api.predict("labeller=a.fsl", "input=items.csv")["predictions"] == outcome["predictions"]
    for word, message in (("classes=[a,b,a]", "names 'a' twice"), ("classes=gone.csv", "is not a file")):
        with pytest.raises(FslError, match=message):
            api.predict(*WORDS, word)


def test_several_labels_are_split_and_joined():
    table(text=several.TEXTS, label=[None if each is None else "; ".join(each) or "(none)" for each in several.Y])
    with pytest.raises(FslError, match="set multilabel=true"):
        api.predict(*WORDS)
    assert "card; fees" in api.predict(*WORDS, "multilabel=false")["counts"]
    outcome = api.predict(*WORDS, "multilabel=true", "out=out.csv", "report=a.html", "save=a.fsl", "suggest=next.csv")
    right = [
        label == (";".join(several.TRUTH[int(name[1:])]) or "(none)")
        for name, label in read("out.csv").to_numpy()[:, :2]
    ]
    assert np.mean(right) > 0.95 and {"fees;loan", "(none)"} <= {*read("out.csv")["label"]}
    assert [*outcome["counts"]] == ["card", "fees", "loan"] and "micro-F1" in prediction_summary(outcome)
    assert api.predict("labeller=a.fsl", "input=items.csv")["counts"] == outcome["counts"]

    table(text=several.TEXTS[:3], label=["card;fees", "Card;loan", None])
    with pytest.raises(FslError, match="Spell them alike"):
        api.predict(*WORDS, "multilabel=true")


@pytest.mark.slow
def test_an_audit_is_written_filled_in_and_certifies_the_most_confident_predictions():
    truth = np.array([*"ab"] * 400)
    x = 0.45 * (truth == "a")[:, None] + np.random.default_rng(0).normal(size=(800, 40))
    table(**{f"x{i}": x[:, i].round(3) for i in range(40)}, label=np.where(np.arange(800) < 60, truth, ""))
    with pytest.raises(FslError, match="needs a labelled random sample"):
        api.predict(*TABLE, "precision=0.9")
    suggested = api.predict(*TABLE, "audit=audit.csv", "suggest=next.csv")["suggested"]
    sample = read("audit.csv")
    assert len(sample) == 200 and not {*suggested} & {*sample["id"]}
    with pytest.raises(FslError, match=r"Row 2 of audit\.csv has no label"):
        api.predict(*TABLE, "audit=audit.csv", "precision=0.9")

    sample.assign(label=truth[sample["id"].str[1:].astype(int)]).to_csv("audit.csv", index=False)
    filled = Path("audit.csv").read_bytes()
    outcome = api.predict(*TABLE, "audit=audit.csv", "precision=0.9", "out=out.csv", "save=a.fsl")
    out = read("out.csv").assign(right=lambda out: out["label"] == truth[60:])
    assert out[out["source"] == "given"]["right"].tolist() == [True] * 200
    accepted = out[(out["source"] == "predicted") & (out["accepted"] == "true")]
    assert 200 < len(accepted) < 540 and accepted["right"].mean() >= 0.9
    assert "labels are accepted" in prediction_summary(outcome) and Path("audit.csv").read_bytes() == filled
    later = api.predict("labeller=a.fsl", "input=items.csv")["predictions"]
    assert {row["id"] for row in later if row["accepted"]} - {*sample["id"]} == {*accepted["id"]}

    assert "at least 99 more" in prediction_summary(api.predict(*TABLE, "audit=audit.csv", "precision=0.99"))
    Path("mine.csv").write_text(f"id,label\n{sample['id'][0]},a\n")
    with pytest.raises(FslError, match="fitted on its label"):
        api.predict(*TABLE, "audit=audit.csv", "precision=0.9", "labels=mine.csv")


def test_an_audit_that_takes_every_item_says_so(capsys):
    table(x=range(0, 24, 2), y=[0, 9] * 6, label=["a", "b"] * 3 + [None] * 6)
    api.predict(*WORDS, "audit=some.csv", "audit_count=5")
    assert "no prediction" not in capsys.readouterr().err
    api.predict(*WORDS, "audit=all.csv")
    assert "all.csv has all 6 unlabelled items" in capsys.readouterr().err


def test_a_labels_file_with_other_headers_is_not_sent_to_the_tables_keys():
    table(y=[0, 9] * 3, label=["a", "b"] + [None] * 4)
    Path("more.csv").write_text("ticket,team\nr2,a\n")
    with pytest.raises(FslError, match=r"'id' and 'label'\. Rename yours in the header row\.$"):
        api.predict(*WORDS, "labels=more.csv")


def test_an_unknown_id_points_to_the_id_column_only_if_the_rows_are_numbered():
    table(ticket=[*"uvwxyz"], y=[0, 9] * 3, label=["a", "b"] + [None] * 4)
    Path("more.csv").write_text("id,label\nw,a\n")
    with pytest.raises(FslError, match=r"or remove the row\.$"):
        api.predict(*WORDS, "labels=more.csv")
    read("items.csv").drop(columns="id").to_csv("items.csv", index=False)
    with pytest.raises(FslError, match=r"set data\.columns\.id=NAME"):
        api.predict(*WORDS, "labels=more.csv")
    assert api.predict(*WORDS, "labels=more.csv", "data.columns.id=ticket")["given"] == ["w"]
