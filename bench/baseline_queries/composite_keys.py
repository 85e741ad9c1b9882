"""Baseline queries for jobs/bench/composite_keys.lua."""


def duckdb(db, path):
    return db.execute(
        """
        SELECT store, date[:7] AS month, sum(amount) AS total
        FROM read_csv(?, header = true, auto_detect = false, columns = {
            store: 'VARCHAR', sku: 'VARCHAR', amount: 'DOUBLE', date: 'VARCHAR'})
        GROUP BY store, month ORDER BY total DESC LIMIT 5
        """,
        [path],
    ).fetchall()


def polars(pl, path):
    return (
        pl.scan_csv(path)
        .group_by("store", pl.col("date").str.slice(0, 7))
        .agg(pl.col("amount").sum())
        .sort("amount", descending=True)
        .head(5)
        .collect(engine="streaming")
        .rows()
    )
