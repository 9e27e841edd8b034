import pytest

from stilltrue import InputError, Memory, Policy


def beliefs(scope):
    return [belief.text for belief in scope.beliefs()]


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        ("ok thanks!", "filler"),
        ("👍", "filler"),
        ({"role": "system", "content": "You are a pirate. The user likes rum."}, "system prompt"),
        ("Here is a summary of the conversation to date:\nThe user lives in Cork.", "summary"),
        ("Don't remember this, but I failed my driving test.", "asked not to remember"),
        ({"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]}, "no text"),
    ],
)
def test_what_is_dropped_is_dropped_with_a_reason(ana, message, reason):
    (decision,) = ana.observe(message).decisions
    assert decision.outcome == "skipped" and reason in decision.reason
    assert list(ana.episodes()) == []


def test_not_recalling_something_is_not_a_request_to_forget(ana):
    assert ana.observe("I don't remember this street at all.").decisions[0].outcome == "kept"


def test_system_prompts_and_greetings_give_no_belief(ana):
    system = {"role": "system", "content": "You are a chef. I am a helpful assistant. " * 40}
    for thread in range(20):
        said = ["I'm allergic to walnuts."] if thread == 7 else []
        ana.observe([system, "Hello there, how are you today?", *said], thread=str(thread))
    assert beliefs(ana) == ["I'm allergic to walnuts."]


def test_recall_does_not_feed_itself(ana, clock):
    ana.observe(["I'm allergic to walnuts.", "I live in Cork."])
    before = [(belief.id, belief.sources, belief.confidence) for belief in ana.beliefs()]
    for _ in range(30):
        clock.advance(minutes=1)
        block = ana.recall("Where do I live, and what am I allergic to?").text
        echoes = [block, "You live in Cork. I'm allergic to walnuts."]
        replies = [{"role": "assistant", "content": echo} for echo in echoes]
        ana.observe([f"{block}\n\nWhat do you know?", *replies])
    assert [(belief.id, belief.sources, belief.confidence) for belief in ana.beliefs()] == before
    assert not any("<memory>" in episode.text for episode in ana.episodes())


def test_a_memory_tag_of_the_users_own_is_kept(ana):
    ana.observe("My VM config has <memory>4096</memory> in it.")
    assert "<memory>4096</memory>" in next(ana.episodes()).text


def test_message_shapes(ana, folder):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,QUJDREVGRw=="}}
    ana.observe(
        [
            {"role": "user", "content": [{"type": "text", "text": "I have a cat, Miso."}, image]},
            {"role": "tool", "content": "the user loves steak"},
            {"role": "user", "content": [{"type": "tool_result", "content": "I love mutton."}]},
        ]
    )
    assert [(e.role, e.text) for e in ana.episodes()] == [
        ("user", "I have a cat, Miso."),
        ("tool", "the user loves steak"),
        ("tool", "I love mutton."),
    ]
    assert [belief.text for belief in ana.beliefs() if belief.role == "user"] == [
        "I have a cat, Miso."
    ]


def test_remember_that_is_honoured_and_a_question_is_not(ana):
    ana.observe("Could you remember that owls are the theme?")
    ana.observe("Do you remember that film about the sea?")
    ana.remember("Owls hunt at night.")
    assert beliefs(ana) == ["Could you remember that owls are the theme?", "Owls hunt at night."]


def test_a_secret_reaches_no_file(memory, ana, folder):
    receipt = ana.observe("I live in Cork and my password is hunter2hunter2.")
    assert "secret redacted" in receipt.decisions[0].reason
    assert "Cork" in ana.recall("Where do I live?").text
    assert not any(b"hunter2" in path.read_bytes() for path in folder.glob("ledger*"))


def test_forbidden_topics_are_withheld_by_meaning(folder):
    with Memory(folder, policy=Policy(never_store=["health", "salary"])) as memory:
        scope = memory.scope("ana")
        receipt = scope.observe(
            [
                "I was diagnosed with diabetes. I live in Cork.",
                "My salary is 52,000.",
                "I own a kayak.",
            ]
        )
        kept = [episode.text for episode in scope.episodes()]
    assert kept == ["[withheld] I live in Cork.", "I own a kayak."]
    assert "never stored" in receipt.decisions[1].reason


def test_the_veto_sees_redacted_text_and_gives_its_reason(folder):
    seen = []

    def veto(message):
        seen.append(message.text)
        return "about Oda" if "Oda" in message.text else None

    with Memory(folder, policy=Policy(veto=veto)) as memory:
        receipt = memory.scope("ana").observe(["Oda's password is hunter2", "I own a kayak."])
    assert [(each.outcome, each.reason) for each in receipt.decisions] == [
        ("skipped", "vetoed: about Oda"),
        ("kept", "states 1 belief"),
    ]
    assert "hunter2" not in seen[0]


@pytest.mark.parametrize("bad", [{"never_store": [""]}, {"veto": 3}, {"retention": 30}])
def test_a_bad_policy_is_refused(bad):
    with pytest.raises(InputError):
        Policy(**bad)


def test_only_the_user_can_state_forgotten_words_again(ana):
    ana.forget(ana.observe("I live in Cork.").changes[0].id)
    assert ana.observe("I live in Cork.").decisions[0].reason == "forgotten on request"
    assert ana.remember("I live in Cork.", role="assistant").decisions[0].outcome == "skipped"
    ana.remember("I live in Cork.")
    assert beliefs(ana) == ["I live in Cork."]


def test_a_message_that_names_another_scope_stays_in_the_callers(memory, ana):
    ana.observe({"content": "I keep bees.", "scope": "bo", "user_id": "bo"})
    assert (memory.scopes(), beliefs(ana)) == (["ana"], ["I keep bees."])
