"""Baseline queries for jobs/bench/small_input.lua."""


def duckdb(db, path):
    return db.execute(
        """
        SELECT team, sum(cost) AS total
        FROM read_csv(?, header = true, auto_detect = false,
                      columns = {team: 'VARCHAR', month: 'VARCHAR', cost: 'DOUBLE'})
        GROUP BY team ORDER BY total DESC
        """,
        [path],
    ).fetchall()


def polars(pl, path):
    return (
        pl.scan_csv(path)
        .group_by("team")
        .agg(pl.col("cost").sum())
        .sort("cost", descending=True)
        .collect(engine="streaming")
        .rows()
    )
