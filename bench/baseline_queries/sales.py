"""Baseline queries for jobs/bench/sales.lua."""


def duckdb(db, path):
    return db.execute(
        """
        SELECT store, sum(amount)
        FROM read_csv(?, header = true, auto_detect = false, columns = {
            store: 'VARCHAR', sku: 'VARCHAR', amount: 'DOUBLE', date: 'VARCHAR'})
        WHERE amount > 100 GROUP BY store ORDER BY store
        """,
        [path],
    ).fetchall()


def polars(pl, path):
    return (
        pl.scan_csv(path)
        .filter(pl.col("amount") > 100)
        .group_by("store")
        .agg(pl.col("amount").sum())
        .sort("store")
        .collect(engine="streaming")
        .rows()
    )
