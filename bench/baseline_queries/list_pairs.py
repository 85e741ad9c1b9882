"""Baseline queries for jobs/bench/list_pairs.lua."""


def duckdb(db, path):
    return db.execute(
        """
        SELECT store, sum(amount * 1.2)
        FROM read_csv(?, header = true, auto_detect = false, columns = {
            store: 'VARCHAR', sku: 'VARCHAR', amount: 'DOUBLE', date: 'VARCHAR'})
        WHERE amount > 20 GROUP BY store ORDER BY store
        """,
        [path],
    ).fetchall()


def polars(pl, path):
    return (
        pl.scan_csv(path)
        .filter(pl.col("amount") > 20)
        .group_by("store")
        .agg((pl.col("amount") * 1.2).sum())
        .sort("store")
        .collect(engine="streaming")
        .rows()
    )
