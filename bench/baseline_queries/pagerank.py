"""Baseline queries for jobs/bench/pagerank.lua."""


def duckdb(db, path):
    db.execute(
        """
        CREATE TEMP TABLE edges AS FROM read_csv(
            ?, header = true, auto_detect = false, columns = {source: 'INTEGER', target: 'INTEGER'})
        """,
        [path],
    )
    db.execute(
        """
        CREATE TEMP TABLE degrees AS SELECT source AS node, count(*) AS degree FROM edges GROUP BY 1;
        CREATE TEMP TABLE ranks AS SELECT node, 1::DOUBLE AS rank FROM degrees
        """
    )
    for _ in range(10):
        db.execute(
            """
            CREATE OR REPLACE TEMP TABLE ranks AS
            SELECT target AS node, 0.15 + 0.85 * sum(share) AS rank
            FROM edges JOIN (SELECT node, rank / degree AS share FROM ranks JOIN degrees USING (node))
                ON source = node
            GROUP BY target
            """
        )
    return db.execute("SELECT count(*), sum(rank), max(rank) FROM ranks").fetchall()


def polars(pl, path):
    edges = pl.read_csv(path, schema={"source": pl.Int32, "target": pl.Int32}).lazy()
    degrees = edges.group_by("source").len("degree").collect().lazy()
    ranks = degrees.select("source", rank=pl.lit(1.0))
    for _ in range(10):
        shares = ranks.join(degrees, on="source").select(
            "source", share=pl.col("rank") / pl.col("degree")
        )
        ranks = (
            edges.join(shares, on="source")
            .group_by("target")
            .agg(pl.col("share").sum())
            .select(source="target", rank=0.15 + 0.85 * pl.col("share"))
            .collect(engine="streaming")
            .lazy()
        )
    rank = pl.col("rank")
    return ranks.select(pl.len(), total=rank.sum(), highest=rank.max()).collect().rows()
