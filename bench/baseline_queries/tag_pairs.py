"""Baseline queries for jobs/bench/tag_pairs.lua."""


def duckdb(db, path):
    return db.execute(
        """
        SELECT a || '+' || b AS pair, count(*) AS n FROM (
            SELECT a, unnest(tags) AS b FROM (
                SELECT unnest(tags) AS a, tags FROM read_ndjson(?, columns = {tags: 'VARCHAR[]'})))
        WHERE a < b GROUP BY pair ORDER BY n DESC, pair DESC LIMIT 10
        """,
        [path],
    ).fetchall()


def polars(pl, path):
    return (
        pl.scan_ndjson(path)
        .select(a="tags", b="tags")
        .explode("a", empty_as_null=False)
        .explode("b", empty_as_null=False)
        .filter(pl.col("a") < pl.col("b"))
        .group_by(pair=pl.col("a") + "+" + pl.col("b"))
        .len("n")
        .sort("n", "pair", descending=True)
        .head(10)
        .collect(engine="streaming")
        .rows()
    )
