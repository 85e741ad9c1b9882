"""Baseline queries for jobs/bench/table_values.lua."""


def duckdb(db, path):
    return db.execute(
        """
        SELECT store, count(*), avg(amount), max(amount)
        FROM read_csv(?, header = true, auto_detect = false, columns = {
            store: 'VARCHAR', sku: 'VARCHAR', amount: 'DOUBLE', date: 'VARCHAR'})
        GROUP BY store ORDER BY store
        """,
        [path],
    ).fetchall()


def polars(pl, path):
    return (
        pl.scan_csv(path)
        .group_by("store")
        .agg(pl.len(), mean=pl.col("amount").mean(), most=pl.col("amount").max())
        .sort("store")
        .collect(engine="streaming")
        .rows()
    )
