"""Fits the linear heads that read one statement."""

import math
import re
from collections import Counter

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from stilltrue._models.heads import HEADS, word_features, word_weight
from stilltrue._text.words import content_stems
from training.data import Example

INVERSE_PENALTY = {"modality": 8.0, "attribute": 15.0, "signal": 8.0, "need": 20.0}
WORDS_SCALE = {"modality": 1.5, "attribute": 0.8, "signal": 1.5, "need": 0.5}


def fit_heads(
    examples: list[Example], encodings: dict[str, np.ndarray], other_texts: set[str]
) -> dict[str, np.ndarray]:
    """`other_texts` only show which words are names."""
    found = [word_features(example.text) for example in examples]
    counts = Counter(feature for features in found for feature in features)
    features = sorted(feature for feature, count in counts.items() if count >= 4)
    columns = {feature: column for column, feature in enumerate(features)}
    words = sparse.lil_matrix((len(examples), len(features)), dtype=np.float32)
    for row, own in enumerate(found):
        known = sorted(columns[feature] for feature in own if feature in columns)
        words.rows[row], words.data[row] = known, [word_weight(len(known))] * len(known)
    words = words.tocsr()
    dense = np.array([encodings[example.text] for example in examples])

    arrays, weights, biases = {}, [], []
    for head in HEADS:
        labelled = [row for row, example in enumerate(examples) if head in example.labels]
        inputs = sparse.hstack([dense[labelled], WORDS_SCALE[head] * words[labelled]], "csr")
        model = LogisticRegression(C=INVERSE_PENALTY[head], max_iter=300, tol=1e-4)
        model.fit(inputs, [examples[row].labels[head] for row in labelled])
        model.coef_[:, dense.shape[1] :] *= WORDS_SCALE[head]
        arrays[head] = model.classes_.astype(str)
        weights.append(model.coef_.T)
        biases.append(model.intercept_)
    of_encoding, of_words = np.split(np.hstack(weights), [dense.shape[1]])
    return {
        **arrays,
        **_vocabulary([example.text for example in examples], other_texts),
        "features": np.array(features),
        "of_encoding": of_encoding.astype(np.float16),
        # Rounding costs no accuracy, and makes the file a third of the size.
        "of_words": (np.round(of_words * 32) / 32).astype(np.float16),
        "bias": np.concatenate(biases).astype(np.float32),
    }


def _vocabulary(texts: list[str], other_texts: set[str]) -> dict[str, np.ndarray]:
    """Which words are not names, and how rare each stem is, from 0 to 1."""
    lower, upper = Counter(), Counter()
    for text in [*texts, *sorted(other_texts)]:
        for word in re.findall(r"(?<=[a-z,] )[^\W\d_]+(?:'t)?", text):
            # Who opens in lower case writes names so too.
            weight = 0.15 if word.islower() and not text.lstrip("[")[0].isupper() else 1
            (lower if word.islower() else upper)[word.casefold()] += weight
    stems = Counter(stem for text in texts for stem in content_stems(text))
    known = sorted(stem for stem, count in stems.items() if count > 2)
    rarity = [math.log(len(texts) / stems[stem]) / math.log(len(texts) / 2) for stem in known]
    openers = Counter(text.split()[0].casefold().strip(",.!:?") for text in texts)
    common = {word for word, count in lower.items() if count > max(upper[word], 0.5)}
    common |= {word for word, count in openers.items() if count > 3 and not upper[word]}
    return {
        "common_words": np.array(sorted(common)),
        "stems": np.array(known),
        "rarity": np.array(rarity, np.float16),
    }
