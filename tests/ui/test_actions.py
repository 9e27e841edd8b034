import pytest

from tests.ui.sample import dispute
from tests.ui.visiting import belief_with, listed, words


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
    assert "I live in Cork." in listed(site.get("forget", id=message.id))
    form = {"do": "forget", "confirmed": "yes", "kind": "message"}
    assert "No messages are kept" in words(site.post("forget", form, id=message.id))
    assert list(ana.beliefs()) == []


def test_a_form_left_open_does_not_make_an_erased_scope_again(site, memory, ana, cork):
    ana.erase()
    assert site.post("constants", {"do": "pin", "text": "Be brief."}).status_code == 404
    assert memory.scopes() == []
