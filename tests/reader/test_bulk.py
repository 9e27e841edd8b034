"""Bulk output is searchable, costs one embedding a passage, and is not believed."""

import json

import pytest

from stilltrue._models.local import LocalModels
from stilltrue._models.minilm import MiniLM
from tests.readers import statuses

NEEDLE = "quokka"
CITIES = ["Cork", "Graz", "Lyon", "Turin", "Bergen"]


def rows(count):
    return [(n, NEEDLE if n == count // 2 else CITIES[n % 5]) for n in range(count)]


def orders(count):
    return [{"order": n, "status": "shipped", "city": city} for n, city in rows(count)]


def lines(pattern, count=45):
    return "\n".join(pattern.format(n=n, city=city) for n, city in rows(count))


BULK = {
    "json": json.dumps(orders(25), indent=1),
    "minified": json.dumps(orders(40)),
    "log": lines("2025-06-02 09:14:{n:02} INFO the worker is now in {city}", 20),
    "sentences": lines("Order {n} was shipped to {city}."),
    "phrases": lines("now in {city}", 200),
    "csv": lines("{n},{city},shipped,19.90"),
    "paths": lines("src/{city}/page{n}.tsx"),
    "trace": lines('  File "app/{city}.py", line {n}, in run\n    deploy(is_live)', 12),
    "diff": "diff --git a/a b/a\n@@ -1 +1 @@\n" + lines("+    move({n}, to='{city}');", 20),
}


@pytest.fixture
def calls(monkeypatch):
    """The number of texts, or pairs, that each model has been given."""
    counts = {}

    def count(model, method):
        real, counts[method] = getattr(model, method), 0

        def counted(self, items):
            counts[method] += len(items)
            return real(self, items)

        monkeypatch.setattr(model, method, counted)

    for each in [(MiniLM, "embed"), (LocalModels, "judge"), (LocalModels, "point")]:
        count(*each)
    return counts


def test_a_large_tool_result_costs_one_embedding_a_passage(ana, calls):
    result = json.dumps(orders(320), indent=1)
    assert len(result) > 20_000
    ana.observe({"role": "tool", "name": "orders", "content": result})
    assert calls["embed"] <= len(result) / 400
    assert calls["judge"] == calls["point"] == 0
    assert statuses(ana) == {}
    assert NEEDLE in ana.recall(f"Which order went to {NEEDLE}?").text


@pytest.mark.parametrize("role", ["user", "assistant", "tool"])
def test_no_kind_of_output_is_believed_from_anyone(memory, calls, role):
    for kind, text in BULK.items():
        scope, before = memory.scope(kind), calls["embed"]
        scope.observe({"role": role, "content": text})
        assert calls["embed"] - before <= 2 + len(text) / 400, kind
        assert statuses(scope) == {}, kind
        assert NEEDLE in scope.recall(NEEDLE).text, kind


def test_the_words_around_a_pasted_log_are_still_the_users(ana):
    ana.observe(f"I moved to Graz last week.\n{BULK['log']}\nI am allergic to sesame.")
    assert list(statuses(ana)) == ["I moved to Graz last week.", "I am allergic to sesame."]


def test_a_fetched_page_gives_a_handful_of_beliefs_and_keeps_the_report(ana):
    page = " ".join(f"The office in {city} opens at {n % 12} am." for n, city in rows(80))
    ana.observe({"role": "tool", "content": f"The refund of $40 has been issued.\n{page}"})
    assert len(statuses(ana)) <= 5
    assert any("refund" in text for text in statuses(ana))


def test_a_typed_list_is_not_output(ana):
    ana.observe("About me:\n- I live in Cork\n- allergic to sesame\n- I take 10 mg of lisinopril")
    believed = " ".join(statuses(ana))
    assert all(word in believed for word in ["Cork", "sesame", "lisinopril"])
