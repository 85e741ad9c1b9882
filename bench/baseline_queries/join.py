"""Baseline queries for jobs/bench/join.lua."""


def duckdb(db, events, users):
    return db.execute(
        """
        SELECT region, sum(amount)
        FROM read_csv(?, header = true, auto_detect = false,
                      columns = {user: 'INTEGER', time: 'BIGINT', amount: 'DOUBLE'})
        JOIN read_csv(?, header = true, auto_detect = false,
                      columns = {id: 'INTEGER', region: 'VARCHAR'}) ON user = id
        GROUP BY region ORDER BY region
        """,
        [events, users],
    ).fetchall()


def polars(pl, events, users):
    return (
        pl.scan_csv(events)
        .join(pl.scan_csv(users), left_on="user", right_on="id")
        .group_by("region")
        .agg(pl.col("amount").sum())
        .sort("region")
        .collect(engine="streaming")
        .rows()
    )
