"""Baseline queries for jobs/bench/three_way_join.lua."""


def duckdb(db, events, users, regions):
    return db.execute(
        """
        SELECT country, sum(amount)
        FROM read_csv(?, header = true, auto_detect = false,
                      columns = {user: 'INTEGER', time: 'BIGINT', amount: 'DOUBLE'})
        JOIN read_csv(?, header = true, auto_detect = false,
                      columns = {id: 'INTEGER', region: 'VARCHAR'}) ON user = id
        JOIN read_csv(?, header = true) ON region = name
        GROUP BY country ORDER BY country
        """,
        [events, users, regions],
    ).fetchall()


def polars(pl, events, users, regions):
    return (
        pl.scan_csv(events)
        .join(pl.scan_csv(users), left_on="user", right_on="id")
        .join(pl.scan_csv(regions), left_on="region", right_on="name")
        .group_by("country")
        .agg(pl.col("amount").sum())
        .sort("country")
        .collect(engine="streaming")
        .rows()
    )
