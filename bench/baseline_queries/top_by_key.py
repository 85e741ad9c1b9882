"""Baseline queries for jobs/bench/top_by_key.lua."""


def duckdb(db, path):
    return db.execute(
        """
        SELECT date, concat_ws(' ', best[1], best[2], best[3]) FROM (
            SELECT date, max(amount, 3) AS best
            FROM read_csv(?, header = true, auto_detect = false, columns = {
                store: 'VARCHAR', sku: 'VARCHAR', amount: 'DOUBLE', date: 'VARCHAR'})
            GROUP BY date)
        ORDER BY date
        """,
        [path],
    ).fetchall()


def polars(pl, path):
    return (
        pl.scan_csv(path)
        .group_by("date")
        .agg(pl.col("amount").top_k(3).sort(descending=True).cast(pl.String).str.join(" "))
        .sort("date")
        .collect(engine="streaming")
        .rows()
    )
