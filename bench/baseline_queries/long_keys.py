"""Baseline queries for jobs/bench/long_keys.lua."""


def duckdb(db, path):
    return db.execute(
        """
        SELECT url, sum(millis) AS total
        FROM read_csv(?, header = true, auto_detect = false,
                      columns = {url: 'VARCHAR', visitor: 'INTEGER', millis: 'INTEGER'})
        GROUP BY url ORDER BY total DESC, url DESC LIMIT 10
        """,
        [path],
    ).fetchall()


def polars(pl, path):
    return (
        pl.scan_csv(path)
        .group_by("url")
        .agg(pl.col("millis").sum())
        .sort("millis", "url", descending=True)
        .head(10)
        .collect(engine="streaming")
        .rows()
    )
