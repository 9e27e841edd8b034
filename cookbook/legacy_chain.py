"""Moving a legacy chain over: only the line that makes its memory changes."""

from tempfile import TemporaryDirectory

from langchain_classic.chains import ConversationChain
from langchain_model import chat_model

from langchain_memory import LongTermMemory
from stilltrue import Memory

with TemporaryDirectory() as folder, Memory(folder) as memory:
    for text in ("I'm allergic to walnuts.", "Am I allergic to anything?"):
        # Before: memory=ConversationBufferMemory(), which a new chain starts empty.
        chain = ConversationChain(
            llm=chat_model(), memory=LongTermMemory(scope=memory.scope("ana"))
        )
        print(chain.invoke(text)["response"])
