def test_a_first_name_that_fits_two_people_retires_the_facts_of_neither(ana, statuses):
    said = ["Alice Wong lives in Cork.", "Alice Smith lives in Leeds.", "Alice moved to Graz."]
    for month, text in enumerate(said, 1):
        ana.remember(text, at=f"2025-0{month}-01")
    assert statuses(ana) == ["contested", "contested", "current"]


def test_what_an_agent_tells_one_customer_outdates_only_that_customers(memory):
    for agent, first, second in [
        (
            {"role": "assistant"},
            "I've upgraded your account to the Pro plan.",
            "I've downgraded your account to the Basic plan.",
        ),
        ({"name": "Sam"}, "Your refund is still pending.", "Your refund has now been paid."),
    ]:
        for other, holds in (("Karl", True), ("Ines", False)):
            desk = memory.scope(f"{first} {other}")
            for day, (customer, reply) in enumerate([("Ines", first), (other, second)], 1):
                turns = [
                    {"role": "user", "name": customer, "content": "Any news?"},
                    {"role": "user", "content": reply, **agent},
                ]
                desk.observe(turns, thread=str(day), at=f"2025-05-0{day}")
            assert (next(desk.beliefs()).status == "current") is holds, (first, other)
