"""Seeded random tables and queries that tensorcol and DuckDB both understand."""

import math
import random
from dataclasses import dataclass

import pyarrow as pa

TABLES = ["a", "b", "c"]
COMPARISONS = ["=", "<>", "<", "<=", ">", ">="]
# Each relation has these columns: two integers, a float, a text and a tensor.
PLAIN = ["k", "v", "x", "s"]


def table(rng: random.Random) -> pa.Table:
    """`e` is the number that stands for a tensor, and `l` is a list."""
    rows = rng.choice([0, 1, 3, 6, 6, 9])
    choices = {
        "k": ([None, 1, 2, 2, 3], pa.int64()),
        "v": ([None, 0, 1, 2, 3, 4], pa.int64()),
        "x": ([None, math.nan, math.inf, -1.5, 0.0, 2.0, 2.0], pa.float64()),
        "s": ([None, "", "p", "q"], pa.string()),
        "e": ([None, 10, 20, 30], pa.int64()),
        "l": ([None, [], [1], [2, 2], [3, None, 1]], pa.list_(pa.int64())),
    }
    distinct = pa.table({name: pa.array(rng.choices(pool, k=rows), kind) for name, (pool, kind) in choices.items()})
    return distinct.take(pa.array([rng.randrange(rows) for _ in range(rows)], pa.int64()))


@dataclass
class Query:
    statements: list[str]
    is_ordered: bool = False


class Generator:
    def __init__(self, rng: random.Random):
        self.rng, self.aliases = rng, 0

    def pick(self, *options):
        """One of the options, called if it is a function."""
        chosen = self.rng.choice(options)
        return chosen() if callable(chosen) else chosen

    def column(self, scope, names):
        return f"{self.rng.choice(scope)}.{self.rng.choice(names)}"

    def integer(self, scope, depth=1):
        if depth == 0 or self.rng.random() < 0.6:
            return self.column(scope, "kv") if self.rng.random() < 0.9 else str(self.rng.randrange(4))
        first, second = self.integer(scope, depth - 1), self.integer(scope, depth - 1)
        return self.pick(
            f"({first} + {second})",
            f"coalesce({first}, {second})",
            f"nullif({first}, {second})",
            lambda: f"CASE WHEN {self.condition(scope, 0)} THEN {first} ELSE {second} END",
            lambda: f"tensor_get({self.column(scope, 'e')}, 1, 0)",
        )

    def condition(self, scope, depth, subqueries=False):
        operator = self.rng.choice(COMPARISONS)
        if depth > 0 and subqueries and self.rng.random() < 0.6:
            return self.subquery_condition(scope, depth - 1)
        if depth > 0 and self.rng.random() < 0.6:
            first, second = (self.condition(scope, depth - 1, subqueries) for _ in range(2))
            return self.pick(
                f"({first} AND {second})", f"({first} OR {second})", f"NOT ({first})", f"({first}) IS NULL"
            )
        return self.pick(
            lambda: f"{self.integer(scope, depth)} {operator} {self.integer(scope, depth)}",
            lambda: f"{self.column(scope, 'kv')} {operator} {self.rng.randrange(4)}",
            lambda: f"{self.column(scope, 'x')} {operator} {self.pick('0.0', '2.0', self.column(scope, 'x'))}",
            lambda: f"{self.column(scope, 's')} {operator} 'p'",
            lambda: f"{self.column(scope, 'kvxse')} IS {self.pick('', 'NOT ')}NULL",
            lambda: (
                f"{self.column(scope, 'kv')} {self.pick('', 'NOT ')}IN "
                f"{self.pick('(1, 2)', '(3, NULL)', '(0, 1, 4, 5)')}"
            ),
            lambda: f"{self.column(scope, 'kv')} IS {self.pick('', 'NOT ')}DISTINCT FROM {self.column(scope, 'kv')}",
        )

    def subquery(self, outer, depth, value):
        source, inner = self.relation(depth, reuse=True)
        conditions = [self.condition([inner], depth, subqueries=True) for _ in range(self.rng.randrange(2))]
        others = [name for name in outer if name != inner]
        if others and self.rng.random() < 0.6:
            operator = "=" if value == self.total or self.rng.random() < 0.5 else self.rng.choice(COMPARISONS)
            conditions.append(f"{self.column([inner], 'kv')} {operator} {self.column(others, 'kv')}")
        where = f" WHERE {' AND '.join(conditions)}" if conditions else ""
        having = f" HAVING {self.total([inner])} {self.rng.choice(COMPARISONS)} 1"
        having = having if value == self.total and self.rng.random() < 0.3 else ""
        return f"(SELECT {value([inner])} FROM {source}{where}{having})"

    def subquery_condition(self, scope, depth):
        def values(inner):
            return "count(*)" if self.rng.random() < 0.05 else self.pick("", "DISTINCT ") + self.integer(inner)

        operator, left, negation = self.rng.choice(COMPARISONS), self.integer(scope), self.pick("", "NOT ")
        return self.pick(
            lambda: f"{negation}EXISTS (SELECT 1 FROM b p {self.pick('', 'FULL ')}JOIN a q USING (k) WHERE k > 2)",
            lambda: f"{left} {negation}IN {self.subquery(scope, depth, values)}",
            lambda: f"{left} {negation}IN {self.subquery(scope, depth, values)}",
            lambda: f"{negation}EXISTS {self.subquery(scope, depth, values)}",
            lambda: f"{left} {operator} {self.pick('ANY', 'ALL')} {self.subquery(scope, depth, values)}",
            lambda: f"{left} {operator} {self.subquery(scope, depth, self.total)}",
        )

    def total(self, scope):
        value = self.integer(scope)
        call = self.pick(
            "count(*)",
            f"count({value})",
            f"count(DISTINCT {value})",
            *(f"{name}({value})" for name in ["sum", "min", "max"]),
        )
        outcome = self.pick(call, call, f"coalesce({call}, 2)", f"{call} + 1", f"CAST({call} IS NULL AS INT)")
        return f"CAST({outcome} AS BIGINT)"

    def relation(self, depth, reuse=False):
        """An item of FROM and its name."""
        self.aliases += 1
        alias, name = f"t{self.aliases}", self.rng.choice(TABLES)
        if depth > 0 and self.rng.random() < 0.6:
            return f"({self.rows(depth - 1)}) AS {alias}", alias
        if self.rng.random() < 0.15:
            # The optimizer draws conclusions from a column that is constant, or equal to another.
            known = self.pick("k = 2", "v = 1", "k = v", "coalesce(k, 2) = v")
            return f"(SELECT * FROM {name} WHERE {known}) AS {alias}", alias
        return (name, name) if reuse and self.rng.random() < 0.4 else (f"{name} AS {alias}", alias)

    def source(self, depth):
        """A FROM clause and the names in it."""
        text, first = self.relation(depth, reuse=True)
        scope = [first]
        for _ in range(self.rng.choice([0, 0, 1, 1, 2])):
            other, name = self.relation(depth)
            operator = self.pick("=", "=", "=", "<", "IS NOT DISTINCT FROM")
            on = f"{self.column(scope, 'kv')} {operator} {self.column([name], 'kv')}"
            scope.append(name)
            on += self.pick("", "", f" AND {self.condition(scope, 1)}", f" OR {self.condition(scope, 0)}")
            text += f" {self.pick('JOIN', 'LEFT JOIN', 'RIGHT JOIN', 'FULL JOIN')} {other} ON {on}"
        if self.rng.random() < 0.6:
            text += f" WHERE {self.condition(scope, 2, subqueries=True)}"
        return text, scope

    def select(self, source, scope, prefix="", **given):
        values = {"k": self.integer(scope), "v": self.integer(scope)} | {
            name: self.column(scope, [name]) for name in "xsel"
        }
        columns = ", ".join(f"{value} AS {name}" for name, value in (values | given).items())
        return f"SELECT {prefix}{columns} FROM {source}"

    def window(self, scope):
        partition = self.pick("", f"PARTITION BY {self.column(scope, 'kvxs')} ")
        order = f"ORDER BY {self.column(scope, 'kvxs')}{self.pick('', ' DESC', ' NULLS FIRST')}"
        total = f"{self.pick('sum', 'min', 'max', 'count')}({self.column(scope, 'kv')})"
        frame = self.pick("", "", " RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING")
        call = self.pick(
            f"{self.pick('rank', 'dense_rank')}() OVER ({partition}{order})",
            f"{total} OVER ({partition})",
            f"{total} OVER ({partition}{order}{frame})",
        )
        return f"CAST({call} AS BIGINT)"

    def grouped(self, source, scope):
        key, tensor, items = self.column(scope, "kv"), self.column(scope, "e"), self.column(scope, "l")
        extremes = {name: f"{self.pick('min', 'max')}({self.column(scope, [name])})" for name in "xs"}
        given = {"k": key, "v": self.total(scope), "e": f"tensor_max_agg({tensor})", "l": "[1, 1, 2]"} | extremes
        other = self.column(scope, "xs")
        keys = self.pick(key, key, f"{key}, {other}", f"{key}, {items}", f"ROLLUP ({key})", f"CUBE ({key}, {other})")
        having = self.pick("", f" HAVING {self.total(scope)} {self.rng.choice(COMPARISONS)} 2")
        return f"{self.select(source, scope, **given)} GROUP BY {keys}{having}"

    def by_name(self, depth):
        (text, first), kinds = self.relation(depth), ["RIGHT JOIN", "FULL JOIN"]
        kinds = kinds if self.rng.random() < 0.6 else ["JOIN", "LEFT JOIN"]
        scope = [first]
        for _ in range(self.rng.choice([1, 1, 2])):
            other, name = self.relation(depth)
            text += f" {self.rng.choice(kinds)} {other} USING (k)"
            scope, kinds = [*scope, name], [*kinds, "JOIN", "LEFT JOIN"]
        return self.select(text + self.pick("", " WHERE k > 1", f" WHERE {first}.k IS NULL"), scope, k="k")

    def lateral(self):
        outer, name = self.relation(0)
        inner = self.subquery([name], 0, self.pick(lambda: self.total, lambda: self.integer))
        joined = self.pick(f", LATERAL {inner} AS side(n)", f" LEFT JOIN LATERAL {inner} AS side(n) ON true")
        return self.select(outer + joined, [name], v="side.n")

    def rows(self, depth):
        """A query with the columns of a table."""
        source, scope = self.source(depth)
        operation = f"{self.pick('UNION', 'EXCEPT', 'INTERSECT')}{self.pick('', ' ALL')}"
        constant = {"x": "CAST(2.0 AS DOUBLE)", "s": "'p'", "l": "[CAST(1 AS BIGINT)]"}
        return self.pick(
            lambda: self.select(source, scope),
            lambda: self.select(source, scope, "DISTINCT ", **constant),
            lambda: self.select(
                source, scope, v=self.window(scope), k=self.pick(self.window(scope), self.integer(scope))
            ),
            lambda: self.select(source, scope, k=self.column(scope, "k"), v=f"unnest({self.column(scope, 'l')})"),
            lambda: self.select(source, scope, v=self.subquery(scope, 0, self.total)),
            lambda: self.grouped(source, scope),
            lambda: self.by_name(depth),
            self.lateral,
            lambda: (
                f"({self.select(source, scope, **constant)}) {operation} "
                f"({self.select(*self.source(depth), **constant)})"
            ),
        )

    def change(self):
        condition = self.pick(
            self.condition(["t"], 2), self.condition(["t"], 1, subqueries=True), "1 = 0", "NULL", "true"
        )
        # UPDATE and DELETE take no tensor columns, so the table has none.
        statement = self.pick("DELETE FROM t", f"UPDATE t SET v = {self.integer(['t'])}, k = {self.integer(['t'])}")
        changing = f"{statement} WHERE {condition}".replace("t.e", "t.v").replace("tensor_get(t.v, 1, 0)", "t.v")
        return Query(["CREATE TABLE t AS SELECT k, v, x, s FROM a", changing, "SELECT * FROM t"])

    def query(self) -> Query:
        if self.rng.random() < 0.1:
            return self.change()
        values = self.rng.sample([*PLAIN, "tensor_get(e, 1, 0)"], self.rng.choice([1, 2, 5]))
        prefix, rows = self.pick("", "DISTINCT "), self.rows(self.rng.choice([0, 0, 1]))
        text = f"SELECT {prefix}{', '.join(values)} FROM ({rows}) AS result"
        if self.rng.random() < 0.6:
            return Query([text])
        keys = ", ".join(f"{at + 1}{self.pick('', ' DESC', ' NULLS FIRST')}" for at in range(len(values)))
        return Query([f"{text} ORDER BY {keys}{self.pick('', ' LIMIT 2', ' LIMIT 3 OFFSET 1')}"], is_ordered=True)
