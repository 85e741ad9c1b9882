"""Baseline queries for jobs/bench/quoted_csv.lua."""


def duckdb(db, path):
    return db.execute(
        """
        SELECT city, sum(quantity * price) FROM read_csv(?, sample_size = 1000)
        WHERE status = 'shipped' AND contains(note, 'urgent') GROUP BY city ORDER BY city
        """,
        [path],
    ).fetchall()


def polars(pl, path):
    return (
        pl.scan_csv(path)
        .filter(pl.col("status") == "shipped", pl.col("note").str.contains("urgent", literal=True))
        .group_by("city")
        .agg((pl.col("quantity") * pl.col("price")).sum())
        .sort("city")
        .collect(engine="streaming")
        .rows()
    )
