"""`nearest` against a search of every pair in float64."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse
import scipy.spatial.distance
import tensorcol as tc


def all_scores(queries, corpus, metric):
    queries, corpus = queries.astype(np.float64), corpus.astype(np.float64)
    if metric == "l2":
        return scipy.spatial.distance.cdist(queries, corpus)
    products = np.einsum("ik,jk->ij", queries, corpus)
    lengths = np.outer(np.linalg.norm(queries, axis=1), np.linalg.norm(corpus, axis=1))
    return products if metric == "dot" else np.divide(products, lengths, out=products * 0, where=lengths != 0)


def assert_best(result, scores, k, is_distance):
    """The rows may differ only where their scores are the same but for the last bits of a float64."""
    table, merits = result.to_arrow(), -scores if is_distance else scores
    k = min(k, scores.shape[1])
    rows, found = (table[name].to_numpy().reshape(-1, k) for name in ("neighbor", "score"))
    assert table["query"].to_pylist() == np.repeat(np.arange(len(scores)), k).tolist()
    assert table["rank"].to_pylist() == list(range(1, k + 1)) * len(scores)
    right = np.take_along_axis(scores, np.argsort(-merits, axis=1, kind="stable")[:, :k], axis=1)
    close = {"rtol": 1e-13, "atol": 0 if is_distance else 1e-14 * np.abs(right).max()}
    np.testing.assert_allclose(np.take_along_axis(scores, rows, axis=1), right, **close)
    np.testing.assert_allclose(found, right, **close)
    assert (np.diff(rows)[np.diff(found) == 0] > 0).all()


def clusters(rng, shape):
    return rng.standard_normal((3, shape[1]))[rng.integers(0, 3, shape[0])] * 100 + rng.standard_normal(shape) * 1e-3


DATA = {
    "gaussian": lambda rng, shape: rng.standard_normal(shape),
    "clusters": clusters,
    "far from zero": lambda rng, shape: 1e4 + rng.standard_normal(shape) * 0.01,
    "dominant axis": lambda rng, shape: rng.standard_normal(shape) * np.r_[1e4, np.ones(shape[1] - 1)],
    "near duplicates": lambda rng, shape: (
        np.resize(rng.standard_normal((20, shape[1])), shape)
        * (1 + 1e-6 * rng.standard_normal(shape) * rng.integers(0, 2, (shape[0], 1)))
    ),
    "any length": lambda rng, shape: rng.standard_normal(shape) * 10.0 ** rng.integers(-30, 30, (shape[0], 1)),
    "some zeros": lambda rng, shape: rng.integers(-1, 2, shape) * rng.integers(0, 2, (shape[0], 1)),
}


@pytest.mark.parametrize("metric", ["cosine", "dot", "l2"])
@pytest.mark.parametrize("kind", DATA)
def test_the_best_rows_are_exact(kind, metric):
    rng = np.random.default_rng(1)
    for count, size, dtype in (1, 40, "float32"), (35, 67, "float32"), (270, 5, "float32"), (20, 32, "float64"):
        vectors = DATA[kind](rng, (900 + count, size)).astype(dtype)
        queries, corpus = vectors[:count], vectors[count:]
        found = tc.nearest(queries, corpus, 7, metric=metric)
        assert_best(found, all_scores(queries, corpus, metric), 7, metric == "l2")


@pytest.mark.parametrize("types", [("int8", "int8"), ("float16", "float16"), ("uint8", "float64"), ("int64", "bool")])
def test_any_element_types(types):
    rng = np.random.default_rng(2)
    queries, corpus = (
        rng.integers(-128, 128, (rows, 19)).astype(dtype) for rows, dtype in zip((9, 300), types, strict=True)
    )
    for metric in "cosine", "dot", "l2":
        assert_best(
            tc.nearest(queries, corpus, k=400, metric=metric), all_scores(queries, corpus, metric), 400, metric == "l2"
        )


def test_bits_packed_or_not():
    bits = np.random.default_rng(3).random((400, 136)) < 0.5
    differing = (bits[:30, None] != bits[None]).sum(2)
    for rows in bits, np.packbits(bits, axis=1), np.packbits(bits, axis=1).view(np.int8):
        assert_best(tc.nearest(rows[:30], rows, 5, metric="hamming"), differing, 5, True)


@pytest.mark.parametrize("metric", ["cosine", "dot"])
def test_sparse_rows_match_as_dense_ones_do(metric):
    rng = np.random.default_rng(4)
    dense = rng.standard_normal((300, 500)) * (rng.random((300, 500)) < 0.01)
    sparse, scores = scipy.sparse.csr_array(dense), all_scores(dense[:37], dense, metric)
    for queries, corpus in (sparse[:37], sparse), (dense[:37], sparse), (sparse[:37], dense):
        assert_best(tc.nearest(queries, corpus, 40, metric=metric), scores, 40, False)


@pytest.mark.parametrize("count", [1, 8])
def test_nulls_and_nan_never_match_and_extremes_do(count):
    corpus = [[np.nan, 0.0], None, [1e200, 0.0], [3.0, 4.0], [1e-200, 1e-200], [np.inf, 0.0]]
    queries = [None, [np.nan, 1.0]] + [[2.0, 0.0]] * count
    for metric, rows, scores in [
        ("cosine", [2, 4, 3], [1, 0.5**0.5, 0.6]),
        ("dot", [5, 2, 3, 4], [np.inf, 2e200, 6, 2e-200]),
        ("l2", [4, 3, 2, 5], [2, 17**0.5, 1e200, np.inf]),
    ]:
        found = tc.nearest(pa.array(queries), pa.array(corpus), 9, metric=metric).to_arrow().to_pydict()
        assert found["query"] == np.repeat(np.arange(2, 2 + count), len(rows)).tolist()
        assert found["neighbor"] == rows * count
        assert found["score"] == pytest.approx(scores * count, rel=1e-14, abs=0)


def test_passes_threads_and_batches_change_nothing(tmp_path):
    rng = np.random.default_rng(5)
    vectors, path = rng.integers(-3, 4, (4500, 6)).astype(np.float32), tmp_path / "vectors.parquet"
    names = [f"row {row} " * 20 for row in range(len(vectors))]
    pq.write_table(pa.table({"id": np.arange(4500), "name": names, "v": tc.column(vectors)}), path, row_group_size=700)
    distances = all_scores(vectors, vectors, "l2")
    np.fill_diagonal(distances, np.inf)
    order = np.argsort(distances, axis=1, kind="stable")
    is_near = np.take_along_axis(distances, order, axis=1) <= 2
    top = f"(SELECT * FROM '{path}' ORDER BY id LIMIT 4500)"
    for engine, corpus in (tc.Engine(threads=1), f"'{path}'"), (tc.Engine(threads=3, memory_limit="6MB"), top):
        for k, kept in ("NULL", is_near), (3, is_near & (np.arange(4500) < 3)):
            search = f"nearest('{path}', 'v', {corpus}, 'v', {k}, 'metric=l2, threshold=2, exclude_self')"
            found = engine.sql(f"SELECT query.id AS a, neighbor.id AS b, neighbor.name AS n FROM {search}").to_arrow()
            assert found["a"].to_pylist() == np.nonzero(kept)[0].tolist()
            assert found["b"].to_pylist() == order[kept].tolist()
            assert found["n"].to_pylist() == [names[row] for row in order[kept]]


def test_matches_that_outgrow_the_limit_take_more_passes():
    table = {"id": np.arange(700), "v": np.ones((700, 1))}
    query = "SELECT count(*) AS n, sum(rank - neighbor.id) AS s FROM nearest('t', 'v', 't', 'v', NULL, 'threshold=0')"
    assert tc.Engine(memory_limit="3MB").sql(query, t=table).to_arrow().to_pylist() == [{"n": 490_000, "s": 490_000}]


def test_tables_give_their_rows_as_structs(digits_path, digits):
    queries = tc.sql("SELECT * FROM t LIMIT 20", t=digits_path)
    [batch] = tc.nearest(queries, "image", digits_path, "image", 1, metric="l2", exclude_self=True)
    distances = all_scores(digits["image"][:20].reshape(20, -1), digits["image"].reshape(-1, 64), "l2")
    np.fill_diagonal(distances, np.inf)
    np.testing.assert_array_equal(batch["neighbor"]["image"], digits["image"][distances.argmin(1)])
    np.testing.assert_array_equal(batch["query"]["label"], digits["label"][:20])


def test_the_natural_sql_agrees():
    rng = np.random.default_rng(6)
    q, c = rng.standard_normal((12, 8), np.float32), rng.standard_normal((3000, 8), np.float32)
    tables = {"q": {"id": np.arange(12), "v": q}, "c": {"id": np.arange(3000), "v": c}}
    scores, score = all_scores(q, c, "cosine"), "tensor_cosine_similarity(q.v, c.v)"

    def pairs(query):
        assert "PairsExec" in str(tc.sql(f"EXPLAIN ANALYZE {query}", **tables).to_arrow().to_pydict())
        return [tuple(row.values()) for row in tc.sql(query, **tables).to_arrow().to_pylist()]

    best = [(a, b) for a in range(12) for b in np.argsort(-scores[a]) if b % 12 != a]
    ranked = f"""SELECT q.id AS a, c.id AS b, row_number() OVER (PARTITION BY q.id ORDER BY 1 - {score}) AS n
                 FROM q, c WHERE c.id % 12 <> q.id"""
    first_three = [pair for a in range(12) for pair in best[a * 2750 :][:3]]
    assert pairs(f"SELECT a, b FROM ({ranked}) WHERE n <= 3 ORDER BY a, n") == first_three
    overall = [divmod(at, 3000) for at in np.argsort(-scores, axis=None)]
    select = "SELECT q.id AS a, c.id AS b FROM"
    assert pairs(f"{select} q CROSS JOIN c ORDER BY {score} DESC LIMIT 5") == overall[:5]
    assert sorted(pairs(f"{select} c JOIN q ON {score} > 0.9")) == sorted(overall[: (scores > 0.9).sum()])


def test_a_recursive_query_is_a_source():
    query = """WITH RECURSIVE steps AS (SELECT 0 AS n UNION ALL SELECT n + 2 FROM steps WHERE n < 8)
               SELECT neighbor.n AS n FROM nearest((SELECT 5 AS q), 'q', steps, 'n', 3, 'metric=l2')"""
    assert tc.sql(query).to_arrow()["n"].to_pylist() == [4, 6, 2]


def test_one_vector_is_one_query():
    corpus = np.eye(3)
    assert tc.nearest(corpus[1], corpus=corpus, k=1).to_columns()["neighbor"].to_list() == [1]
    with pytest.raises(TypeError, match="cannot mix int8 and uint8"):
        tc.nearest(corpus.astype("int8"), corpus.astype("uint8"), 1, metric="hamming")
    query = "WITH s AS (SELECT v FROM t WHERE random() < 0.5) SELECT * FROM nearest(s, 'v', s, 'v', 1, 'exclude_self')"
    with pytest.raises(ValueError, match="same rows twice"):
        tc.sql(query, t={"v": corpus})
