"""Baseline queries for jobs/bench/nested_json.lua."""


def duckdb(db, path):
    return db.execute(
        """
        SELECT "user".address.country AS country, sum(metrics.likes), sum(metrics.shares)
        FROM read_ndjson(?, columns = {
            user: 'STRUCT(verified BOOLEAN, address STRUCT(country VARCHAR))',
            metrics: 'STRUCT(likes INTEGER, shares INTEGER)'})
        WHERE "user".verified GROUP BY country ORDER BY country
        """,
        [path],
    ).fetchall()


def polars(pl, path):
    user, metrics = pl.col("user").struct, pl.col("metrics").struct
    return (
        pl.scan_ndjson(path)
        .filter(user["verified"])
        .group_by(user["address"].struct["country"])
        .agg(metrics["likes"].sum(), metrics["shares"].sum())
        .sort("country")
        .collect(engine="streaming")
        .rows()
    )
