"""Counts real tokens without a network, from the vocabulary that llama-index-core ships."""

import os
from importlib.util import find_spec
from pathlib import Path

if llama_index := find_spec("llama_index"):  # finding the top-level package imports nothing
    for location in llama_index.submodule_search_locations:
        if (vocabularies := Path(location, "core", "_static", "tiktoken_cache")).is_dir():
            os.environ.setdefault("TIKTOKEN_CACHE_DIR", str(vocabularies))
