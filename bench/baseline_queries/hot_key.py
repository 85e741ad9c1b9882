"""Baseline queries for jobs/bench/hot_key.lua."""


def duckdb(db, path):
    return db.execute(
        """
        SELECT count(*), avg(middle) FROM (
            SELECT median(millis) AS middle
            FROM read_csv(?, header = true, auto_detect = false,
                          columns = {url: 'VARCHAR', visitor: 'INTEGER', millis: 'INTEGER'})
            GROUP BY visitor)
        """,
        [path],
    ).fetchall()


def polars(pl, path):
    return (
        pl.scan_csv(path)
        .group_by("visitor")
        .agg(pl.col("millis").median())
        .select(pl.len(), pl.col("millis").mean())
        .collect(engine="streaming")
        .rows()
    )
