"""Baseline queries for jobs/bench/manykeys.lua. Their optimisers may drop the sums, which go unused."""


def duckdb(db, pairs, keys):
    # One range is read by one thread.
    (threads,) = db.execute("SELECT current_setting('threads')").fetchone()
    ranges = [f"FROM range({i + 1}, {int(pairs) + 1}, {threads})" for i in range(threads)]
    return db.execute(
        f"""
        SELECT count(*) FROM (
            SELECT sum(1) FROM ({" UNION ALL ".join(ranges)})
            GROUP BY range * 1000003 % {int(keys)})
        """
    ).fetchall()


def polars(pl, pairs, keys):
    return (
        pl.LazyFrame()
        .select(key=pl.int_range(1, int(pairs) + 1) * 1000003 % int(keys))
        .group_by("key")
        .len()
        .select(pl.len())
        .collect(engine="streaming")
        .rows()
    )
