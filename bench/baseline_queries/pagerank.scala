package baselines

import org.apache.spark.SparkContext

object pagerank extends BaselineQuery {
  def run(sc: SparkContext, arguments: Array[String]): Seq[Seq[Any]] = {
    val links = csv(sc, arguments(0))
      .map(cells => (cells(0).toInt, cells(1).toInt))
      .groupByKey()
      .mapValues(_.toArray)
      .cache()
    var ranks = links.mapValues(_ => 1.0)
    for (_ <- 1 to 10) {
      ranks = links
        .join(ranks)
        .values
        .flatMap { case (targets, rank) => targets.iterator.map((_, rank / targets.length)) }
        .reduceByKey(links.partitioner.get, _ + _)
        .mapValues(0.15 + 0.85 * _)
    }
    val stats = ranks.values.stats()
    Seq(Seq[Any](stats.count, stats.sum, stats.max))
  }
}
