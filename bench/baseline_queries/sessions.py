"""Baseline queries for jobs/bench/sessions.lua."""


def duckdb(db, path):
    return db.execute(
        """
        SELECT count(*) FROM (
            SELECT time - lag(time) OVER (PARTITION BY user ORDER BY time) AS gap
            FROM read_csv(?, header = true, auto_detect = false,
                          columns = {user: 'INTEGER', time: 'INTEGER', amount: 'DOUBLE'}))
        WHERE gap > 30 * 60
        """,
        [path],
    ).fetchall()


def polars(pl, path):
    return (
        pl.scan_csv(path)
        .select("user", "time")
        .sort("user", "time")
        .select(((pl.col("user").diff() == 0) & (pl.col("time").diff() > 30 * 60)).sum())
        .collect(engine="streaming")
        .rows()
    )
