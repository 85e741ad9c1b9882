"""Baseline queries for jobs/bench/uncompiled.lua."""


def duckdb(db, path):
    return db.execute(
        """
        SELECT upper(regexp_replace(customer, '([a-z])[^ ]* *', '\\1', 'g')) AS initials,
               sum(quantity)
        FROM read_csv(?, sample_size = 1000) GROUP BY initials ORDER BY initials
        """,
        [path],
    ).fetchall()


def polars(pl, path):
    return (
        pl.scan_csv(path)
        .group_by(pl.col("customer").str.replace_all("([a-z])[^ ]* *", "$1").str.to_uppercase())
        .agg(pl.col("quantity").sum())
        .sort("customer")
        .collect(engine="streaming")
        .rows()
    )
