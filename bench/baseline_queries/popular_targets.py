"""Baseline queries for jobs/bench/popular_targets.lua."""


def duckdb(db, path):
    return db.execute(
        """
        WITH edges AS MATERIALIZED (
            FROM read_csv(?, header = true, auto_detect = false,
                          columns = {source: 'INTEGER', target: 'INTEGER'})),
        degrees AS MATERIALIZED (SELECT target AS node, count(*) AS n FROM edges GROUP BY node)
        SELECT count(*) FROM edges
        LEFT JOIN degrees AS low ON source = low.node JOIN degrees AS high ON target = high.node
        WHERE high.n > coalesce(low.n, 0)
        """,
        [path],
    ).fetchall()


def polars(pl, path):
    edges = pl.read_csv(path).lazy()
    degrees = edges.group_by(node="target").len("n")
    return (
        edges.join(degrees, left_on="source", right_on="node", how="left")
        .join(degrees, left_on="target", right_on="node")
        .filter(pl.col("n_right") > pl.col("n").fill_null(0))
        .select(pl.len())
        .collect(engine="streaming")
        .rows()
    )
