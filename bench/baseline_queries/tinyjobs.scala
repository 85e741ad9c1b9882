package baselines

import org.apache.spark.SparkContext

object tinyjobs extends BaselineQuery {
  def run(sc: SparkContext, arguments: Array[String]): Seq[Seq[Any]] = {
    val sums = (1 to arguments(0).toInt).map { job =>
      sc.parallelize(1 to 100, 4).map(x => (x % 10, x * job)).reduceByKey(_ + _).values.sum()
    }
    Seq(Seq(sums.sum))
  }
}
