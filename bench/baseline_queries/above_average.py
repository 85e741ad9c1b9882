"""Baseline queries for jobs/bench/above_average.lua."""


def duckdb(db, path):
    return db.execute(
        """
        WITH sales AS NOT MATERIALIZED (
            FROM read_csv(?, header = true, auto_detect = false, columns = {
                store: 'VARCHAR', sku: 'VARCHAR', amount: 'DOUBLE', date: 'VARCHAR'}))
        SELECT date[6:7]::INTEGER AS month, count(*)
        FROM sales JOIN (SELECT store, avg(amount) AS mean FROM sales GROUP BY store) USING (store)
        WHERE amount > 1.5 * mean GROUP BY month ORDER BY month
        """,
        [path],
    ).fetchall()


def polars(pl, path):
    sales = pl.scan_csv(path)
    means = sales.group_by("store").agg(mean=pl.col("amount").mean())
    return (
        sales.join(means, on="store")
        .filter(pl.col("amount") > 1.5 * pl.col("mean"))
        .group_by(month=pl.col("date").str.slice(5, 2).cast(pl.Int32))
        .len()
        .sort("month")
        .collect(engine="streaming")
        .rows()
    )
