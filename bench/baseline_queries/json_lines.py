"""Baseline queries for jobs/bench/json_lines.lua."""


def duckdb(db, path):
    return db.execute(
        """
        SELECT lang, count(*), avg(score)
        FROM read_ndjson(?, columns = {lang: 'VARCHAR', score: 'DOUBLE'})
        GROUP BY lang ORDER BY lang
        """,
        [path],
    ).fetchall()


def polars(pl, path):
    return (
        pl.scan_ndjson(path)
        .group_by("lang")
        .agg(pl.len(), pl.col("score").mean())
        .sort("lang")
        .collect(engine="streaming")
        .rows()
    )
