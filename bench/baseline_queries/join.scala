package baselines

import org.apache.spark.SparkContext

object join extends BaselineQuery {
  def run(sc: SparkContext, arguments: Array[String]): Seq[Seq[Any]] = {
    val events = csv(sc, arguments(0)).map(cells => (cells(0).toInt, cells(2).toDouble))
    val users = csv(sc, arguments(1)).map(cells => (cells(0).toInt, cells(1)))
    val totals = events.join(users).values.map(_.swap).reduceByKey(_ + _)
    totals.collect().sortBy(_._1).map(_.productIterator.toSeq).toSeq
  }
}
