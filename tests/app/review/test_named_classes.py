import pandas as pd

from tests.labelling.test_names import TEXTS, TOPICS


def test_named_classes_are_offered_and_predicted_before_any_label(start):
    pd.DataFrame({"text": TEXTS}).to_csv("items.csv", index_label="id")
    pd.DataFrame({"label": [*TOPICS], "description": [*map(" ".join, TOPICS.values())]}).to_csv(
        "classes.csv", index=False
    )
    words = ("data=table", "data.path=items.csv", "data.text_encoder=words", "classes=classes.csv")
    server = start(*words)
    listed = server.ask("/api/status").json()["classes"]
    assert [(each["name"], each["examples"], each["predicted"]) for each in listed] == [
        (name, 0, 30) for name in TOPICS
    ]
    card = server.ask("/api/queue", {}).json()["items"][0]
    assert card["guesses"][0]["label"] == [*TOPICS][int(card["id"]) % 3]
    assert server.answer("0", "banking").ok
    assert "is not among classes" in server.answer("1", "farming").json()["error"]
    assert server.review.latest_fit().session.labeller.examples_.tolist() == [1, 0, 0]
