"""A project's memory is its conventions, decisions and fixes, and not the errands of a day."""

from tests.readers import statuses

TRACE = "\n".join(f"    at step{n} (src/app.js:{n}:11)" for n in range(4))
PASSING = [
    ("user", "Please fix these lint errors."),
    ("user", "create a dropdown for the country field"),
    ("user", "we have a bug in src/billing/invoice.rb, have a look"),
    ("user", "the unit tests are failing on my laptop"),
    ("user", f"The importer crashed overnight.\n{TRACE}"),
    ("assistant", "I've updated `README.md` and renamed the helper."),
    ("assistant", "Here is a draft. We settled on the larger flat. " + "More soon. " * 50),
    ("assistant", 'Called Bash(command="make deploy") -> I have deployed the site'),
]
LASTING = [
    ("user", "Always run the tests before you commit."),
    ("user", "We use Buildkite because the Jenkins builds kept failing."),
    ("user", "Raise the upload limit to 25 MB."),
    ("user", "The session timeout is 20 minutes."),
    ("user", "Write a toast for my sister, who lives in Oslo. I am her best man."),
    ("user", "Add oat milk to my shopping list."),
    ("user", "My boiler is broken."),
    ("assistant", "The build failed because `NODE_ENV` was unset."),
    ("assistant", "I went with a queue, since the payment API is slow."),
    ("assistant", "I have issued a refund of 40 euros for order 1182."),
]


def test_what_is_believed(memory):
    believed = []
    for number, (role, text) in enumerate(PASSING + LASTING):
        scope = memory.scope(str(number))
        scope.observe({"role": role, "content": text})
        believed += [(role, text)] * bool(statuses(scope))
        assert [each.text for each in scope.episodes()] == [text]
    assert believed == LASTING


def test_a_later_fix_does_not_outdate_an_earlier_one(ana, clock):
    for cause in ("`NODE_ENV` was unset", "`NODE_ENV` was set to test"):
        clock.advance(days=1)
        ana.observe({"role": "assistant", "content": f"The build failed because {cause}."})
    assert list(statuses(ana).values()) == ["current", "current"]


def test_a_new_tool_retires_only_the_one_that_did_its_job(ana, clock):
    for text in [
        "we deploy to Vercel, previews on every PR",
        "for cart state let's go with Redux Toolkit",
        "redux is way too much ceremony for one cart. rip it out, we're going with zustand",
    ]:
        clock.advance(days=1)
        ana.observe(text)
    hosting, state, *_ = ana.beliefs()
    assert hosting.status != "superseded" and "~~" not in hosting.text
    assert state.status == "superseded" or "~~" in state.text
