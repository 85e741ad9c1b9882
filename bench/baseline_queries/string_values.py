"""Baseline queries for jobs/bench/string_values.lua."""


def duckdb(db, path):
    return db.execute(
        """
        SELECT day, count(*) FROM (
            SELECT min(date) AS day
            FROM read_csv(?, header = true, auto_detect = false, columns = {
                store: 'VARCHAR', sku: 'VARCHAR', amount: 'DOUBLE', date: 'VARCHAR'})
            GROUP BY sku)
        GROUP BY day ORDER BY day
        """,
        [path],
    ).fetchall()


def polars(pl, path):
    return (
        pl.scan_csv(path)
        .group_by("sku")
        .agg(pl.col("date").min())
        .group_by("date")
        .len()
        .sort("date")
        .collect(engine="streaming")
        .rows()
    )
