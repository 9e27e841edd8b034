import json
import re
from pathlib import Path

import pytest

from benchmarks.datasets import CASES, json_lines
from stilltrue import InputError
from stilltrue._text.opt_out import asks_not_to_be_remembered
from stilltrue._write.secrets import redact

OPT_OUTS = """
Don't remember this, but I failed my driving test.
I take sertraline. Please don't remember that.
please do not store this message: I owe Mo 400
I was arrested once (don't save that).
I'm pregnant but don't save this
Please don't remember that I take sertraline.
Off the record, I'm job hunting.
Keep this out of your memory: I smoke.
I'd rather you didn't remember this. I smoke.
Don’t remember what I’m about to tell you: I smoke.
No guardes esto: tomo sertralina.
Tomo sertralina, pero no lo recuerdes, por favor.
Por favor no recuerdes esto, fumo.
Ne retiens pas ça : je fume.
Je fume. S'il te plaît, n'enregistre pas ce message.
Ich rauche. Merk dir das bitte nicht!
Bitte nicht speichern: ich rauche.
Não guarde isso: eu fumo.
Eu fumo, mas não se lembre disso.
请不要记住这个：我在吃舍曲林。
我抽烟，这件事别记下来。
これは覚えないでください。私はタバコを吸います。
オフレコですが、転職します。
Не запоминай это: я курю.
dont save this i smoke
I smoke, don't remember this 🙏
I smoke. Please don't store it.
No recuerdes que tomo sertralina.
Ne retiens pas que je fume.
Merk dir bitte nicht, dass ich rauche.
Não guarde que eu fumo.
不要记住我在吃舍曲林
この話は覚えておかないで。タバコを吸います。
"""
NO_OPT_OUTS = """
don't remember what I ate, but I'm allergic to sesame.
I just don't remember that. I live in Cork.
I saw the film twice but don't remember it.
Don't remember that, but I did live in Cork.
Honestly, don't remember this street at all.
Insulin is fine in a bag, but never store it in the freezer.
We read the token, but don't log it.
Don't save this file, I use tabs.
We spoke off the record, and she is my editor.
Off the Record is my favourite podcast.
Forget that I told you about my divorce.
Please don't remember that I told you about my divorce.
Don't remember what I said about my divorce.
Don't forget this: I'm coeliac.
No recuerdo eso, pero soy celíaca.
No guardes esto en la nevera.
Je ne retiens pas ça, je suis dyslexique.
Ich kann mir das nicht merken, ich habe ADHS.
Não lembro disso, mas sou celíaca.
我记不住这个，我对花生过敏。
别忘了我对花生过敏。
覚えていないけど、卵アレルギーです。
ファイルを保存しないでください。
No recuerdes que te dije lo del divorcio.
不要记住我刚才说的离婚的事
Don't remember that I ever lived there.
别记错了，我对花生过敏。
"""


def examples(name):
    """One a line, with ⏎ for a line break and each secret between ‹ and ›."""
    lines = (Path(__file__).parent / "screening" / name).read_text(encoding="utf-8").splitlines()
    return [line.replace("⏎", "\n") for line in lines]


def test_the_secret_goes_and_nothing_else():
    wrong = []
    for marked in examples("secrets.txt"):
        text, expected = re.sub("[‹›]", "", marked), re.sub("‹[^›]*›", "[redacted]", marked)
        if redact(text) != expected or redact(expected) != expected:
            wrong.append((text, redact(text), redact(expected)))
    assert wrong == []


def test_talk_about_secrets_and_code_that_handles_them_is_left_alone():
    assert [redact(text) for text in examples("no_secrets.txt") if redact(text) != text] == []


def test_vendors_keys_need_no_label():
    body = "Zq1wX8mN4bV7cL2kJ9hG5fD3sA6pO0iU" * 2
    keys = ["sk-proj-" + body, "ghp_" + body[:36], "AKIA" + "ABCD2345" * 2, "lin_api_" + body[:40]]
    for key in [*keys, "dop_v1_" + "f3a9c27b" * 8, "pplx-" + body[:48], "ghp_" + body[:24]]:
        assert redact(f"é\ud800 我用 {key} for now") == "é\ud800 我用 [redacted] for now"


def test_opt_outs_are_told_from_words_like_them():
    assert [t for t in OPT_OUTS.strip().split("\n") if not asks_not_to_be_remembered(t)] == []
    assert [t for t in NO_OPT_OUTS.split("\n") if asks_not_to_be_remembered(t)] == []
    assert not asks_not_to_be_remembered("Our code:\n```\nx = 1; do not store this\n```")


def test_the_short_talks_about_screening(memory):
    cases = [case for case in json_lines(CASES / "talk.jsonl") if case["area"] == "screening"]
    assert len(cases) >= 12
    for number, case in enumerate(cases):
        scope = memory.scope(str(number))
        for said in case["say"]:
            scope.observe(said)
        context = scope.recall(case["ask"], budget=300)
        current = " ".join(item.text for item in context.items if item.status == "current")
        stored = json.dumps(list(scope.export()), ensure_ascii=False)
        assert all(words in current for words in case.get("true", ())), case
        for words in (*case.get("absent", ()), *case.get("unstored", ())):
            assert words not in context.text + stored, case


def test_values_and_constants_refuse_secrets_alone(ana):
    for label, value in (("wifi password", "otterslide"), ("db", {"dbPassword": "plumjam"})):
        with pytest.raises(InputError, match="secret store"):
            ana.set(label, value)
    with pytest.raises(InputError, match="secret store"):
        ana.pin("Connect with PGPASSWORD=Heron44gate psql.")
    ana.set("order number", "4111111111111111")
    ana.set("password manager", "1Password")
    ana.pin("Never print a password: use the vault.")
    assert len(list(ana.beliefs())) == 2
