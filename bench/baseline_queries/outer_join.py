"""Baseline queries for jobs/bench/outer_join.lua."""


def duckdb(db, events, users):
    return db.execute(
        """
        SELECT region, count(*) - count(amount), coalesce(sum(amount), 0)
        FROM read_csv(?, header = true, auto_detect = false,
                      columns = {id: 'INTEGER', region: 'VARCHAR'})
        LEFT JOIN read_csv(?, header = true, auto_detect = false,
                      columns = {user: 'INTEGER', time: 'BIGINT', amount: 'DOUBLE'})
            ON user = id AND amount > 90
        GROUP BY region ORDER BY region
        """,
        [users, events],
    ).fetchall()


def polars(pl, events, users):
    purchases = pl.scan_csv(events).filter(pl.col("amount") > 90)
    return (
        pl.scan_csv(users)
        .join(purchases, left_on="id", right_on="user", how="left")
        .group_by("region")
        .agg(idle=pl.col("amount").null_count(), spent=pl.col("amount").sum())
        .sort("region")
        .collect(engine="streaming")
        .rows()
    )
