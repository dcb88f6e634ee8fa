"""Token counts that are cut, spelt back, and packed by best fit."""

import json

import numpy as np
import pyarrow as pa
import pytest
import tensorcol as tc


@pytest.fixture
def tokenizer(tmp_path):
    vocabulary = {"a": 0, "b": 1, "c": 2, "[CLS]": 3, "[SEP]": 4}
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False) | {"special": True}
    settings = {
        "added_tokens": [{"id": vocabulary[token], "content": token, **flags} for token in ("[CLS]", "[SEP]")],
        "pre_tokenizer": {"type": "Whitespace"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 3], "sep": ["[SEP]", 4]},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "a"},
    }
    (path := tmp_path / "tokenizer.json").write_text(json.dumps(settings))
    return path


def test_max_length_keeps_the_models_own_tokens(tokenizer):
    texts = ["c b a c", "b", None]
    assert tc.tokenize(texts, tokenizer, max_length=3).to_list() == [[2, 1, 0], [1], None]
    assert tc.tokenize(texts, tokenizer, max_length=4, special_tokens=True).to_list() == [[3, 2, 1, 4], [3, 1, 4], None]
    with pytest.raises(ValueError, match="no room"):
        tc.tokenize(texts, tokenizer, max_length=1, special_tokens=True)


def test_detokenize(tokenizer):
    assert tc.detokenize([[3, 2, 1, 4], [], None], tokenizer).to_list() == ["c b", "", None]
    assert tc.detokenize([[3, 2, 4]], tokenizer, special_tokens=True).to_list() == ["[CLS] c [SEP]"]
    with pytest.raises(ValueError, match="row 1: the tokenizer has no token -100"):
        tc.detokenize([[0], [1, -100]], tokenizer)


def documents(lengths):
    """Each token is its own position in the input, counted from 1."""
    offsets = np.concatenate([[0], np.cumsum(lengths)]).astype("int32")
    tokens = np.arange(offsets[-1]) + 1
    return pa.table(
        {name: pa.ListArray.from_arrays(offsets, items) for name, items in [("t", tokens), ("m", tokens % 2 == 0)]}
    )


def packed(table, length, **options):
    found = tc.packed(table, ["t", "m"], length, **options).to_columns()
    return {name: column.to_numpy() for name, column in found.items()}


def test_best_fit_keeps_documents_whole_and_fills_blocks():
    lengths = np.random.default_rng(0).integers(0, 33, 40_000)
    table = documents(lengths)
    blocks = packed(table, 64, strategy="best_fit")
    tokens, filled = blocks["t"], blocks["document_ids"] > 0
    assert np.mean(packed(table, 64, whole=True)["document_ids"] > 0) < 0.86 and filled.mean() > 0.99
    np.testing.assert_array_equal(np.sort(tokens[filled]), np.arange(lengths.sum()) + 1)
    np.testing.assert_array_equal(blocks["m"], filled & (tokens % 2 == 0))
    in_document = np.concatenate([np.arange(length) for length in lengths])
    np.testing.assert_array_equal(blocks["positions"][filled], in_document[tokens[filled] - 1])
    np.testing.assert_array_equal(blocks["document_ids"], np.cumsum(blocks["positions"] == 0, axis=1) * filled)
    assert (np.diff(tokens)[blocks["positions"][:, 1:] > 0] == 1).all()
    np.testing.assert_equal(packed(table.to_batches(777), 64, strategy="best_fit"), blocks)


@pytest.mark.parametrize(
    ("options", "right"),
    [
        ({}, [[1, 2, 3, 4], [5, 6, 7, 8], [11, 12, 13, 14], [9, 10, 0, 0]]),
        ({"remainder": "drop"}, [[1, 2, 3, 4], [5, 6, 7, 8], [11, 12, 13, 14]]),
        ({"overlong": "truncate"}, [[1, 2, 3, 4], [11, 12, 13, 14], [6, 7, 8, 0]]),
    ],
)
def test_best_fit_of_overlong_rows(options, right):
    table = documents([5, 3, 2, 4]) if "overlong" not in options else documents([5, 3, 2, 4]).take([0, 1, 3])
    assert packed(table, 4, strategy="best_fit", **options)["t"].tolist() == right
