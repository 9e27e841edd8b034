import pytest

from stilltrue.ui.addresses import folder_of
from tests.ui.sample import dispute
from tests.ui.visiting import banner, belief_with, forms, listed, words


@pytest.fixture
def cork(ana):
    ana.observe("I live in Cork. The river is high today.")
    return belief_with(ana, "Cork").id


def test_a_correction_leads_to_the_new_belief(site, ana, cork):
    response = site.post("belief", {"do": "correct", "text": "I live in Graz."}, id=cork)
    assert response.url.params["id"] == belief_with(ana, "Graz").id
    assert "Corrected." in words(response)
    assert belief_with(ana, "Cork").status == "superseded"


def test_retract_and_restore(site, ana, cork):
    assert "Restore" in words(site.post("belief", {"do": "retract"}, id=cork))
    assert belief_with(ana, "Cork").status == "retracted"
    site.post("belief", {"do": "restore"}, id=cork)
    assert belief_with(ana, "Cork").status == "current"


@pytest.mark.parametrize(("action", "later"), [("prefer", "superseded"), ("both", "current")])
def test_a_dispute_is_listed_once_and_settled(site, ana, action, later):
    dispute(ana)
    assert len(listed(site.get("disputes"))) == 2
    response = site.post("disputes", {"do": action, "id": belief_with(ana, "12 Sep").id})
    assert "No open disputes" in words(response)
    assert [belief.status for belief in ana.beliefs()] == ["current", later]


def test_values_are_set_and_corrected(site, ana):
    id = ana.set("seats", 12)
    site.post("belief", {"do": "correct", "text": "14"}, id=id)
    site.post("values", {"do": "set", "label": "plan", "text": "gold"})
    assert (ana.get("seats"), ana.get("plan")) == (14, "gold")
    assert listed(site.get("values")) == ["plan", "seats"]


def test_a_refused_form_says_why_and_keeps_what_was_typed(site, cork):
    response = site.post("constants", {"do": "pin", "text": "Be brief. " * 60})
    assert response.status_code == 400
    assert "the limit is 500" in words(response)
    assert f'value="{"Be brief. " * 60}"' in response.text
    assert site.post("belief", {"do": "erase"}, id=cork).status_code == 400


def test_forgetting_needs_the_confirmation(site, ana, cork):
    assert site.post("forget", {"do": "forget"}, id=cork).status_code == 400
    assert "Cork" in site.get("messages").text
    site.post("forget", {"do": "forget", "confirmed": "yes"}, id=cork)
    assert "Cork" not in str(ana.export())
    assert listed(site.get("beliefs", q="cork")) == listed(site.get("messages", q="cork")) == []
    assert site.get("belief", id=cork).status_code == 404


def test_a_message_is_forgotten_with_its_beliefs(site, ana, cork):
    [message] = ana.episodes()
    assert "I live in Cork. belief" in words(site.get("forget", id=message.id))
    form = {"do": "forget", "confirmed": "yes", "kind": "message"}
    assert "No messages are kept" in words(site.post("forget", form, id=message.id))
    assert list(ana.beliefs()) == []


def test_a_form_left_open_does_not_make_an_erased_scope_again(site, memory, ana, cork):
    ana.erase()
    assert site.post("constants", {"do": "pin", "text": "Be brief."}).status_code == 404
    assert memory.scopes() == []


def test_one_dispute_among_many_sides_is_listed_once(site, ana):
    for day, (name, owner) in enumerate(
        [("A", "Marek"), ("B", "Dana"), ("C", "Lena"), ("D", "Teo")]
    ):
        ana.remember(f"{owner} owns billing.", name=name, at=f"2025-05-1{day}")
    page = site.get("disputes")
    assert page.text.count('class="card dispute"') == 1 and len(listed(page)) == 4
    response = site.post("disputes", forms(page)["Keep this one: Dana owns billing."])
    assert banner(response) == "Settled. 3 other beliefs are now superseded."
    assert "No open disputes" in words(response)
    assert [each.text for each in ana.beliefs(status="current")] == ["Dana owns billing."]


def test_forgetting_offers_earlier_versions_and_says_what_stays(site, ana):
    for month, city in enumerate(["I live in Cork.", "I moved to Lisbon.", "I moved to Graz."], 1):
        ana.observe(city, at=f"2025-0{month}-01")
    id = belief_with(ana, "Graz").id
    page = site.get("forget", id=id)
    goes, _, stays = words(page).partition("What stays")
    assert "Graz" in goes and "Cork" not in goes and "Cork" in stays and "Lisbon" in stays
    ticked = {"confirmed": "yes", "also": [folder_of(belief_with(ana, "Cork").id)]}
    response = site.post("forget", forms(page)["Forget for good"] | ticked, id=id)
    assert banner(response) == (
        "Forgotten: 2 beliefs, words from 2 messages. Still stored, and related to it: 1 belief."
    )
    assert [each.text for each in ana.episodes()] == ["I moved to Lisbon."]


def test_nothing_is_forgotten_that_the_page_did_not_list(site, ana):
    ana.observe("I live in Cork.", at="2025-01-01")
    ana.observe("I live in Cork, by the river.", at="2025-01-02")
    ana.observe("I moved to Graz.", at="2025-02-01")
    id = belief_with(ana, "Graz").id
    form = forms(site.get("forget", id=id))["Forget for good"] | {"confirmed": "yes"}
    ana.observe("I moved to Graz.", at="2025-02-02", thread="another")
    response = site.post("forget", form, id=id)
    assert "Nothing was done. What would go has changed" in banner(response)
    assert belief_with(ana, "Graz")
    form = forms(response)["Forget for good"] | {"confirmed": "yes"}
    assert "words from 2 messages" in banner(site.post("forget", form, id=id))


def test_a_constant_and_a_message_that_mention_it_can_be_ticked(site, ana):
    ana.remember("I have an appointment at the Rathmore fertility clinic.")
    ana.pin("I have an appointment at the Rathmore fertility clinic.")
    ana.observe(
        "My rent is 900 euros. Can I park for my appointment at the Rathmore fertility clinic?"
    )
    id = belief_with(ana, "Rathmore").id
    also = [folder_of(trace.id) for trace in ana.forget(id, dry_run=True).remaining]
    ticked = {"confirmed": "yes", "also": also}
    form = forms(site.get("forget", id=id))["Forget for good"]
    assert "rent is 900" in words(site.get("forget", id=id))
    assert banner(site.post("forget", form | ticked, id=id)) == (
        "Forgotten: 2 beliefs, 1 constant, words from 2 messages. "
        "Nothing else in this scope was found to mention it."
    )
    assert "Rathmore" not in str(ana.export())


def test_what_a_ticked_memory_takes_with_it_is_shown_first(site, ana):
    for text in ("I live in Cork.", "Cork is where I live."):
        ana.remember(text, at="2025-01-01")
    ana.observe("I moved to Graz.", at="2025-02-01")
    id, cork = belief_with(ana, "Graz").id, belief_with(ana, "Cork")
    assert len(cork.quotes) == 2
    ticked = {"confirmed": "yes", "also": [folder_of(cork.id)]}
    again = site.post("forget", forms(site.get("forget", id=id))["Forget for good"] | ticked, id=id)
    assert "takes more with it" in banner(again) and len(list(ana.episodes())) == 3
    assert "Cork is where I live." in words(again).partition("What goes with")[2]
    assert again.text.count(" checked") == 1
    site.post("forget", forms(again)["Forget for good"] | ticked, id=id)
    assert list(ana.episodes()) == []


def test_an_outdated_page_says_what_had_changed(site, ana, cork):
    old = forms(site.get("belief", id=cork))
    ana.observe("I moved to Graz.", at="2025-06-03")
    before = ana.export()
    for form in (old["Retract"], old["Pin"], old["Correct"] | {"text": "I live in Porto."}):
        said = banner(site.post("belief", form, id=cork))
        assert said.startswith("Nothing was done") and "from current to superseded" in said
    assert ana.export() == before

    dispute(ana)
    old = forms(site.get("disputes"))["Keep this one: The launch is on 12 September."]
    ana.remember("The launch is on 3 October.", name="Lena", at="2025-05-28")
    assert "the sides of the dispute have changed" in banner(site.post("disputes", old))

    id = ana.pin("Be brief.")
    assert "already pinned" in banner(site.post("constants", {"do": "pin", "text": "Be brief."}))
    ana.unpin(id)
    assert "already been unpinned" in banner(site.post("constants", {"do": "unpin", "id": id}))
    ana.set("plan", "gold")
    form = {"do": "set", "label": "plan", "text": "gold"}
    assert "already had that value" in banner(site.post("values", form))
    graz = belief_with(ana, "Graz").id
    assert "already stood" in banner(site.post("belief", {"do": "restore"}, id=graz))
    ana.forget(graz)
    for page, form in (("belief", {"do": "retract"}), ("forget", {"do": "forget"})):
        assert "has been forgotten" in banner(site.post(page, form, id=graz))


def test_a_banner_shows_once_and_no_address_can_make_one(site, ana, cork):
    response = site.post("belief", {"do": "retract"}, id=cork)
    assert banner(response).startswith("Retracted")
    for page in (site.client.get(response.url), site.get("beliefs", done="forget")):
        assert page.status_code == 200 and "banner" not in page.text


def test_a_pinned_copy_of_a_retracted_belief_shows_as_suspended(site, ana, cork):
    site.post("belief", forms(site.get("belief", id=cork))["Pin"], id=cork)
    assert "pinned copy is suspended" in banner(site.post("belief", {"do": "retract"}, id=cork))
    assert "suspended" in words(site.get("constants"))
