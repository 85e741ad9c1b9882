"""Baseline queries for jobs/bench/state_report.lua."""


def duckdb(db, path):
    return db.execute(
        """
        SELECT split_part(city, ', ', 2) AS state, count(*), avg(quantity * price),
               avg((status = 'returned')::INTEGER)
        FROM read_csv(?, sample_size = 1000) GROUP BY state ORDER BY state
        """,
        [path],
    ).fetchall()


def polars(pl, path):
    return (
        pl.scan_csv(path)
        .group_by(state=pl.col("city").str.extract(", (.+)$"))
        .agg(
            pl.len(),
            value=(pl.col("quantity") * pl.col("price")).mean(),
            returned=(pl.col("status") == "returned").mean(),
        )
        .sort("state")
        .collect(engine="streaming")
        .rows()
    )
