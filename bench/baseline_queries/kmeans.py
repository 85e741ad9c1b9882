"""Baseline queries for jobs/bench/kmeans.lua. The centres go into each round's query as constants."""

COLUMNS = [f"x{i}" for i in range(1, 9)]


def iterate(centres, means_by_nearest):
    for _ in range(10):
        for index, *mean in means_by_nearest(centres):
            centres[index] = mean
    return centres


def duckdb(db, path):
    db.execute("CREATE TEMP TABLE points AS FROM read_csv(?)", [path])

    def distance(centre):
        offsets = [f"({name} - {value:.17e})" for name, value in zip(COLUMNS, centre)]
        return " + ".join(f"{offset} * {offset}" for offset in offsets)

    def means_by_nearest(centres):
        names = [f"d{index}" for index in range(len(centres))]
        distances = ", ".join(f"{distance(c)} AS {name}" for c, name in zip(centres, names))
        choices = " ".join(f"WHEN {name} THEN {index}" for index, name in enumerate(names))
        means = ", ".join(f"avg({name})" for name in COLUMNS)
        return db.execute(
            f"""
            SELECT CASE least {choices} END, {means}
            FROM (SELECT *, least({", ".join(names)}) AS least FROM (SELECT *, {distances} FROM points))
            GROUP BY 1
            """
        ).fetchall()

    return iterate(db.execute("FROM points LIMIT 10").fetchall(), means_by_nearest)


def polars(pl, path):
    points = pl.read_csv(path)

    def distance(centre):
        return sum((pl.col(name) - value).pow(2) for name, value in zip(COLUMNS, centre))

    def means_by_nearest(centres):
        distances = {f"d{index}": distance(centre) for index, centre in enumerate(centres)}
        nearest = pl
        for index, name in enumerate(distances):
            nearest = nearest.when(pl.col(name) == pl.col("least")).then(index)
        return (
            points.lazy()
            .with_columns(**distances)
            .with_columns(least=pl.min_horizontal(*distances))
            .group_by(nearest.alias("nearest"))
            .agg(pl.col(COLUMNS).mean())
            .collect(engine="streaming")
            .rows()
        )

    return iterate(points.head(10).rows(), means_by_nearest)
