import numpy as np
import pytest
from scipy import stats

from fsl.app.published import published_scores
from fsl.app.reports import layout, records
from fsl.app.reports.csv_text import as_csv
from fsl.app.reports.formats import markdown
from fsl.app.reports.layout import Block, Entry, TextTable
from fsl.app.reports.scores import collect
from fsl.app.reports.significance import Paired, compare, estimate
from tests.app.tables.made import judged, planned, results, summary

NOISE = np.random.default_rng(0).normal(0, 0.02, size=(8, 3, 50))
NOISE -= NOISE.mean(axis=2, keepdims=True)


def row(i, *means, episodes="same"):
    return Paired(np.array(means)[:, None] + NOISE[i, : len(means)], [episodes])


def test_an_interval_covers_the_seeds():
    score = estimate([summary(each) for each in row(0, 0.694, 0.802, 0.864).scores], "accuracy")
    assert (score.mean, score.sd_seeds, score.ci95) == pytest.approx((0.7867, 0.0860, 0.2137), abs=1e-4)
    assert score.ci95_episodes < 0.02


def test_seeds_that_agree_by_luck_leave_the_episodes_interval():
    seeds = row(0, 0.8, 0.8, 0.8).scores
    score = estimate([summary(each) for each in seeds], "accuracy")
    assert score.ci95 == score.ci95_episodes == pytest.approx(1.96 * stats.sem(seeds.ravel()))
    assert estimate([summary(seeds[0])], "accuracy")[1:] == (*[pytest.approx(1.96 * stats.sem(seeds[0]))] * 2, None)


def test_a_lead_that_the_seeds_do_not_share_is_no_win():
    test = compare({"a": row(0, 0.694, 0.802, 0.864), "b": row(1, 0.74, 0.75, 0.73)})["a"]["b"]
    assert test.p_episodes < 1e-6
    assert test.p_seeds == pytest.approx(stats.ttest_rel([0.694, 0.802, 0.864], [0.74, 0.75, 0.73]).pvalue)
    assert not test.is_win


def test_a_small_steady_lead_is_found_by_pairing_and_needs_the_episodes_too():
    found = compare({"a": row(0, 0.61, 0.811, 0.709), "b": row(0, 0.6, 0.8, 0.7)})
    assert (found["a"]["b"].is_win, found["b"]["a"].is_win) == (True, False)
    lucky = compare({"a": row(0, 0.601, 0.801, 0.701), "b": row(1, 0.6, 0.8, 0.7)})["a"]["b"]
    assert lucky.p_seeds < 1e-6 < 0.05 < lucky.p_corrected


def test_p_values_are_corrected_for_the_number_of_pairs():
    rows = {"a": row(0, 0.65, 0.68, 0.70), "b": row(1, 0.6, 0.6, 0.6)}
    alone = compare(rows)["a"]["b"]
    among = compare(rows | {"c": row(2, 0.4, 0.9, 0.6)})["a"]["b"]
    assert among.p_corrected == pytest.approx(3 * alone.p_corrected)
    assert (alone.is_win, among.is_win) == (True, False)


def test_only_the_same_episodes_are_paired_and_a_copy_is_no_better():
    found = compare({"a": row(0, 0.9, 0.9), "copy": row(0, 0.9, 0.9), "c": row(1, 0.2, 0.2, episodes="other")})
    assert (list(found["a"]), found["c"], found["a"]["copy"].p_corrected) == (["copy"], {}, 1)


MEANS = {"gpn": [0.5, 0.51, 0.5], "teg": [0.69, 0.8, 0.86], "maml": [0.4, 0.4, 0.41], "smile": [0.76, 0.77, 0.75]}
MEANS |= {"nearest_mean": [0.83, 0.84, 0.83]}


def test_every_row_is_ranked_and_says_which_it_is_better_than():
    plan, aggregates = judged(MEANS)
    rows = {each["method"]: each for each in records.scores(plan, aggregates)}
    assert [each["rank"] for each in rows.values()] == [4, 2, 5, 3, 1]
    assert rows["nearest_mean"]["better_than"] == "gpn maml smile"
    assert rows["smile"]["p_vs_gpn"] == rows["gpn"]["p_vs_smile"] < 0.05 < rows["smile"]["p_vs_teg"]
    assert rows["smile"]["p_vs_smile"] is None
    assert len(list(records.comparisons(aggregates))) == 5 * 4 * 2
    text = markdown(layout.lay_out(plan, aggregates))
    assert "| (b) TEG | **78.33 ± 21.42** | a,c | **78.33 ± 21.42** | 2 |" in text
    assert "| (d) SMILE | <ins>76.00 ± 2.48</ins> | a,c |" in text
    assert "| (e) Nearest mean (control) | 83.33 ± 1.43 | a,c,d |" in text
    assert "- Better than: the letters of the rows" in text
    assert layout._spans(dict(zip("pqrstu", "abcdef", strict=True)), list("pqrtu")) == "a–c,e,f"


def test_one_seed_earns_no_mark():
    plan, aggregates = judged({name: means[:1] for name, means in MEANS.items()})
    assert {(each["better_than"], each["p_vs_gpn"]) for each in records.scores(plan, aggregates)} == {("", None)}
    assert all(each["p_episodes"] < 0.01 and not each["better"] for each in records.comparisons(aggregates))
    text = markdown(layout.lay_out(plan, aggregates))
    assert "better than |" not in text
    assert "one seed is not enough" in text
    assert "covers its 20 episodes alone" in text


def test_a_published_figure_is_given_only_for_its_own_setting():
    assert published_scores("smile_table2", "gpn", "dblp", 5, 5, 10) == {"accuracy": 74.42, "macro_f1": 73.48}
    assert published_scores("trpn_table1", "trpn", "mini_imagenet", 5, 1, None) == {"accuracy": 57.84}
    assert published_scores("smile_table2", "gpn", "dblp", 5, 1, 10) == {}
    assert published_scores("smile_table2", "smile", "clothing20", 5, 5, 5) == {}


def test_text_stays_text_in_every_format():
    rows = [[Entry("<b>|x_1 & 5%"), Entry("1 ± 2", "best"), Entry("3", "second")]]
    text_table = TextTable("T", [Block("d", ["a", "b", "c"], rows)], [r"\input{x}"])
    assert r"| \<b\>\|x_1 \& 5% | **1 ± 2** | <ins>3</ins> |" in markdown(text_table)
    assert as_csv([{"a": "=1+1", "b": -12}]) == "a,b\n'=1+1,-12\n"


def test_methods_that_we_lack_have_their_published_figures_and_source_beside_comparable_rows_only():
    def text(*words):
        made = planned("+table=trpn_table1", "methods=egnn", "seeds=1", *words)
        return markdown(layout.lay_out(made, collect(made, [results(cell, 0.5) for cell in made.cells])))

    assert "| CTM | 62.05 | 78.63 | Ma et al. 2020" in text() and "EGNN: Kim et al. 2019" in text()
    assert "CTM" not in text("task.way=10")
