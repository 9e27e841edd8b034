import os
import subprocess
import sys

import numpy as np
import pytest

from stilltrue import ModelError
from stilltrue._models.hub import cache_folder
from stilltrue._models.minilm import DIMENSIONS, MODEL, WEIGHTS, MiniLM


@pytest.fixture
def copied_cache(tmp_path, monkeypatch):
    """The two files that are needed, with none of the hub's own records."""
    source = MODEL.fetched()
    copy = tmp_path / source.relative_to(cache_folder())
    (copy / WEIGHTS).parent.mkdir(parents=True)
    for name in (WEIGHTS, "tokenizer.json"):
        (copy / name).write_bytes((source / name).read_bytes())
    monkeypatch.setenv("STILLTRUE_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    return copy


def test_vectors_are_those_that_existing_stores_hold():
    vectors = MiniLM().embed(["I live in Cork.", "我的猫叫汤圆。", ""])
    expected = [[0.068, -0.042, 0.048], [0.026, 0.043, 0.046], [-0.094, 0.038, 0.005]]
    # Processors round the quantised sums differently.
    np.testing.assert_allclose(vectors[:, :3], expected, atol=0.01)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-6)
    assert vectors.dtype == np.float32


def test_a_vector_does_not_depend_on_its_neighbours():
    [alone] = MiniLM().embed(["I live in Cork."])
    assert np.array_equal(alone, MiniLM().embed(["I live in Cork.", "plum jam " * 40])[0])


@pytest.mark.parametrize(("words", "is_cut"), [(509, False), (510, True)])
def test_a_text_is_cut_at_512_tokens(words, is_cut):
    one, other = MiniLM().embed(["jam " * words + ending for ending in ("cat", "ferry")])
    assert np.array_equal(one, other) == is_cut


def test_no_texts_give_no_rows():
    assert MiniLM().embed([]).shape == (0, DIMENSIONS)


def test_a_copied_cache_is_enough(copied_cache):
    assert MODEL.fetched() == copied_cache
    assert MiniLM().embed(["I live in Cork."]).shape == (1, DIMENSIONS)


def test_a_missing_file_names_the_remedy(copied_cache):
    (copied_cache / WEIGHTS).unlink()
    with pytest.raises(ModelError, match="STILLTRUE_CACHE"):
        MODEL.fetched()


def test_a_damaged_file_names_the_remedy(copied_cache):
    (copied_cache / WEIGHTS).write_bytes(b"not a model")
    with pytest.raises(ModelError, match="Delete"):
        MiniLM().embed(["I live in Cork."])


def test_telemetry_is_off_before_onnxruntime_is_imported():
    code = (
        "import os, sys, stilltrue._models.minilm; "
        "assert os.environ['ORT_DISABLE_TELEMETRY'] == '1' and 'onnxruntime' not in sys.modules"
    )
    environment = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)
