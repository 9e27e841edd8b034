import subprocess
import sys

import pytest

import langchain_memory
import llamaindex_memory

WITHOUT_FRAMEWORKS = """
import sys
import langchain_memory, llamaindex_memory

frameworks = ["langchain", "langchain_core", "langchain_classic", "langgraph", "llama_index"]
assert not set(frameworks) & set(sys.modules)
sys.modules.update(dict.fromkeys(frameworks))
for package in (langchain_memory, llamaindex_memory):
    for name in package.__all__:
        try:
            getattr(package, name)
        except ImportError as error:
            print(error)
"""


def test_importing_loads_no_framework_and_a_missing_one_names_its_extra():
    output = subprocess.check_output([sys.executable, "-c", WITHOUT_FRAMEWORKS], text=True)
    assert output.count("pip install 'stilltrue[langchain]'") == len(langchain_memory.__all__)
    assert output.count("pip install 'stilltrue[llamaindex]'") == len(llamaindex_memory.__all__)


@pytest.mark.parametrize("package", [langchain_memory, llamaindex_memory])
def test_every_export_resolves(package):
    assert [getattr(package, name).__name__ for name in package.__all__] == package.__all__
    assert not hasattr(package, "Missing")
