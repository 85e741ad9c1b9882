package baselines

import org.apache.spark.SparkContext

object sales extends BaselineQuery {
  def run(sc: SparkContext, arguments: Array[String]): Seq[Seq[Any]] = {
    val totals = csv(sc, arguments(0))
      .map(cells => (cells(0), cells(2).toDouble))
      .filter(_._2 > 100)
      .reduceByKey(_ + _)
    totals.collect().sortBy(_._1).map(_.productIterator.toSeq).toSeq
  }
}
