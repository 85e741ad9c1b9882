package baselines

import org.apache.spark.SparkContext

object narrow extends BaselineQuery {
  def run(sc: SparkContext, arguments: Array[String]): Seq[Seq[Any]] = {
    val numbers = sc.range(1, arguments(0).toLong + 1)
    Seq(Seq(numbers.map(_ * 3 + 1).filter(_ % 7 != 0).map(_ % 1000).fold(0L)(_ + _)))
  }
}
