import pytest

from stilltrue import Memory
from stilltrue._text import grammar


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with Memory(tmp_path_factory.mktemp("graph")) as memory:
        yield memory


@pytest.fixture
def scope(store, request):
    return store.scope(request.node.name[:100])


def paths(scope, entity, hops=1):
    return [path.entities for path in scope.related(entity, hops=hops) if len(path.entities) > 1]


@pytest.mark.parametrize("by_an_older_reader", [False, True])
def test_names_are_whole_distinct_and_as_written(scope, monkeypatch, by_an_older_reader):
    pairs = [
        ("Will Turner", "reports to", "Joost van der Berg"),
        ("April Jones", "reports to", "Anna-Maria de la Cruz"),
        ("North Atlantic Marine Research Institute", "is based in", "Bergen"),
        ("North Atlantic Marine Research Council", "is based in", "New York"),
        ("Dr. Patel", "works at", "University of Cape Town"),
        ("José Álvarez", "works for", "AT&T"),
        ("Mrs Okafor", "lives in", "York"),
        ("Mr Okafor", "works at", "eBay"),
    ]
    with monkeypatch.context() as patched:
        if by_an_older_reader:
            patched.setattr(grammar, "_is_part_of_a_name", lambda tokens, place: False)
        for pair in pairs:
            scope.remember(" ".join(pair) + ".")
    for one, _, other in pairs:
        assert paths(scope, one.upper(), hops=3) == [(one, other)]
        assert paths(scope, other.lower(), hops=3) == [(other, one)]
    assert paths(scope, "user") == []


def test_a_path_says_which_way_each_step_points(scope):
    scope.observe(["Marek reports to Dana.", "Dana reports to Piotr.", "Lena reports to Piotr."])
    assert [(path.entities, path.outward) for path in scope.related("dana")] == [
        (("Dana", "Marek"), (False,)),
        (("Dana", "Piotr"), (True,)),
        (("Dana", "Piotr", "Lena"), (True, False)),
    ]


def test_a_first_name_is_its_one_bearer_and_never_joins_two(scope):
    scope.remember("Alice Wong works at Brightmoor. Alice lives in Cork.")
    assert paths(scope, "Brightmoor", hops=2)[-1] == ("Brightmoor", "Alice Wong", "Cork")
    scope.remember("Alice Smith works at Tidewater. Alice Smith is my manager.")
    assert paths(scope, "Brightmoor", hops=4) == [("Brightmoor", "Alice Wong")]
    assert {path[0] for path in paths(scope, "alice")} == {"Alice", "Alice Wong", "Alice Smith"}
    assert {path[-1] for path in paths(scope, "my manager")} == {"Tidewater", "user"}


def test_each_speaker_has_their_own_sister(scope):
    scope.remember("My sister lives in Bergen.", name="Ines")
    scope.remember("My sister works at Tidewater.", name="Karl")
    assert paths(scope, "Bergen", hops=4) == [
        ("Bergen", "Ines's sister"),
        ("Bergen", "Ines's sister", "Ines"),
    ]
    assert paths(scope, "karl", hops=2)[-1] == ("Karl", "Karl's sister", "Tidewater")


def test_whoever_is_spoken_to_and_what_is_done_are_no_ends_of_edges(scope):
    for text in ("I completely agree, Mel.", "I've been looking for work.", "A lot has changed."):
        scope.remember(text)
    assert paths(scope, "user") == [] and scope.related("lot") == []


def test_struck_words_draw_no_edge(scope):
    scope.observe("I use Figma, Slack and Notion at work.", at="2025-05-01")
    scope.observe("I stopped using Slack.", at="2025-05-09")
    assert "~~" in next(scope.beliefs()).text
    assert [p.beliefs[0].text for p in scope.related("Slack", hops=1)] == ["I stopped using Slack."]


def said_by_two(store, first, second):
    scope = store.scope(first)
    scope.remember(first, name="Ines", at="2025-05-01")
    scope.remember(second, name="Karl", at="2025-05-03")
    return [belief.status for belief in scope.beliefs() if "~~" not in belief.text]


def test_speakers_do_not_change_each_others_own_facts(store):
    for pair in [
        ("The refund still hasn't arrived.", "The refund has arrived now."),
        ("Still waiting for the refund.", "Got the refund now, thanks."),
        ("The parcel is stuck in Leipzig.", "The parcel has been delivered now."),
        ("The appointment is on 3 June.", "The appointment has moved to 9 June."),
        ("We are on the Basic plan.", "We switched to the Pro plan."),
        ("The router keeps dropping the connection.", "The router works fine now."),
        ("The app crashes on my phone.", "The app no longer crashes."),
        ("The invoice is overdue.", "The invoice is overdue."),
    ]:
        assert said_by_two(store, *pair) == ["current", "current"], pair


def test_speakers_still_change_what_they_share(store):
    for pair in [
        ("The launch is on 12 September.", "The launch has moved to 26 September."),
        ("Order 5512 is delayed.", "Order 5512 has now shipped."),
        ("The payment service runs on Heroku.", "The payment service has moved to AWS."),
    ]:
        assert said_by_two(store, *pair) == ["superseded", "current"], pair
