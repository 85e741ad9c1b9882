"""Baseline queries for jobs/bench/active_hours.lua."""


def duckdb(db, path):
    return db.execute(
        """
        SELECT hours, count(*) FROM (
            SELECT (max(time) - min(time)) // 3600 AS hours
            FROM read_csv(?, header = true, auto_detect = false,
                          columns = {user: 'INTEGER', time: 'BIGINT', amount: 'DOUBLE'})
            GROUP BY user)
        GROUP BY hours ORDER BY hours
        """,
        [path],
    ).fetchall()


def polars(pl, path):
    return (
        pl.scan_csv(path)
        .group_by("user")
        .agg(hours=(pl.col("time").max() - pl.col("time").min()) // 3600)
        .group_by("hours")
        .len()
        .sort("hours")
        .collect(engine="streaming")
        .rows()
    )
