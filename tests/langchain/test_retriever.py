import pytest
from langchain_tests.integration_tests import RetrieversIntegrationTests

from langchain_memory import MemoryRetriever
from stilltrue import InputError, StoreError
from stilltrue._storage.ledger.database import Ledger

PETS = ["My cat is called Miso.", "My dog is Rex.", "My parrot talks.", "I ride a horse."]


class TestStandardSuite(RetrieversIntegrationTests):
    @pytest.fixture(autouse=True)
    def _scope(self, ana):
        ana.observe(PETS)
        self.scope = ana

    retriever_constructor = MemoryRetriever
    retriever_query_example = "What do you know about my pets: the cat, the dog and the parrot?"

    @property
    def retriever_constructor_params(self):
        return {"scope": self.scope}


def test_the_best_comes_first_with_its_date_and_status(ana):
    ana.pin("Answer in French.")
    ana.observe(["My cat is called Miso.", "My dog is called Rex.", "I drive a tram."])
    [found] = MemoryRetriever(scope=ana, k=1).invoke("What is my cat called?")
    assert found.page_content == "(2 June 2025) user: My cat is called Miso."
    assert (found.metadata["status"], found.metadata["date"][:10]) == ("current", "2025-06-02")


async def test_the_scope_may_come_with_the_call(memory, ana):
    ana.observe(PETS)
    retriever = MemoryRetriever(memory=memory)
    assert retriever.invoke("my cat", {"configurable": {"user_id": "ana"}})
    assert len(await retriever.ainvoke("my cat and dog", scope="ana", k=2)) == 2
    assert await retriever.ainvoke("my cat", {"configurable": {"user_id": "ben"}}) == []
    with pytest.raises(InputError, match="user_id"):
        retriever.invoke("my cat")
    with pytest.raises(ValueError, match=r"memory\.scope"):
        MemoryRetriever(scope="ana")


def test_an_outage_is_a_notice_and_not_silence(ana, monkeypatch):
    def down(self):
        raise StoreError("The disk is gone.")

    with monkeypatch.context() as patch:
        patch.setattr(Ledger, "read", down)
        [notice] = MemoryRetriever(scope=ana).invoke("my cat")
    assert "can't be reached" in notice.page_content and notice.metadata["status"] == "unavailable"


def test_a_question_that_was_asked_before_is_not_its_own_answer(ana):
    ana.observe(["I live in Cork.", "Where do I live?"])
    for query in ("Where do I live?", "I live in Cork."):
        [best] = MemoryRetriever(scope=ana, k=1).invoke(query)
        assert "Cork" in best.page_content
