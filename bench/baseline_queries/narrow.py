"""Baseline queries for jobs/bench/narrow.lua."""


def duckdb(db, count):
    # One range is read by one thread.
    (threads,) = db.execute("SELECT current_setting('threads')").fetchone()
    ranges = [f"FROM range({i + 1}, {int(count) + 1}, {threads})" for i in range(threads)]
    return db.execute(
        f"""
        SELECT sum(x % 1000) FROM (SELECT range * 3 + 1 AS x FROM ({" UNION ALL ".join(ranges)}))
        WHERE x % 7 <> 0
        """
    ).fetchall()


def polars(pl, count):
    return (
        pl.LazyFrame()
        .select(x=pl.int_range(1, int(count) + 1) * 3 + 1)
        .filter(pl.col("x") % 7 != 0)
        .select((pl.col("x") % 1000).sum())
        .collect(engine="streaming")
        .rows()
    )
