package baselines

import org.apache.spark.SparkContext

object sessions extends BaselineQuery {
  def countGaps(unsorted: Iterable[Int]): Long = {
    val times = unsorted.toArray
    java.util.Arrays.sort(times)
    (1 until times.length).count(i => times(i) - times(i - 1) > 30 * 60)
  }

  def run(sc: SparkContext, arguments: Array[String]): Seq[Seq[Any]] = {
    val times = csv(sc, arguments(0)).map(cells => (cells(0).toInt, cells(1).toInt))
    Seq(Seq(times.groupByKey().values.map(countGaps).reduce(_ + _)))
  }
}
