"""Baseline queries for jobs/bench/distinct.lua."""


def duckdb(db, path):
    return db.execute(
        """
        SELECT date, count(DISTINCT store)
        FROM read_csv(?, header = true, auto_detect = false, columns = {
            store: 'VARCHAR', sku: 'VARCHAR', amount: 'DOUBLE', date: 'VARCHAR'})
        GROUP BY date ORDER BY date
        """,
        [path],
    ).fetchall()


def polars(pl, path):
    return (
        pl.scan_csv(path)
        .select("date", "store")
        .unique()
        .group_by("date")
        .len()
        .sort("date")
        .collect(engine="streaming")
        .rows()
    )
