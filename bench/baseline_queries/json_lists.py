"""Baseline queries for jobs/bench/json_lists.lua."""


def duckdb(db, path):
    return db.execute(
        """
        SELECT tag, count(*) AS n
        FROM (SELECT unnest(tags) AS tag FROM read_ndjson(?, columns = {tags: 'VARCHAR[]'}))
        GROUP BY tag ORDER BY n DESC, tag DESC LIMIT 10
        """,
        [path],
    ).fetchall()


def polars(pl, path):
    return (
        pl.scan_ndjson(path)
        .select("tags")
        .explode("tags", empty_as_null=False)
        .group_by("tags")
        .len("n")
        .sort("n", "tags", descending=True)
        .head(10)
        .collect(engine="streaming")
        .rows()
    )
