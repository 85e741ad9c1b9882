"""Baseline queries for jobs/bench/table_keys.lua."""


def duckdb(db, path):
    return db.execute(
        """
        SELECT time // 3600 % 24 AS hour, user % 100 AS cohort, count(*) AS n
        FROM read_csv(?, header = true, auto_detect = false,
                      columns = {user: 'INTEGER', time: 'BIGINT', amount: 'DOUBLE'})
        GROUP BY hour, cohort ORDER BY n DESC, hour DESC, cohort DESC LIMIT 5
        """,
        [path],
    ).fetchall()


def polars(pl, path):
    return (
        pl.scan_csv(path)
        .group_by(hour=pl.col("time") // 3600 % 24, cohort=pl.col("user") % 100)
        .len("n")
        .sort("n", "hour", "cohort", descending=True)
        .head(5)
        .collect(engine="streaming")
        .rows()
    )
