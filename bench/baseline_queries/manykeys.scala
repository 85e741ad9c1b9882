package baselines

import org.apache.spark.SparkContext

object manykeys extends BaselineQuery {
  def run(sc: SparkContext, arguments: Array[String]): Seq[Seq[Any]] = {
    val (pairs, keys) = (arguments(0).toLong, arguments(1).toLong)
    Seq(Seq(sc.range(1, pairs + 1).map(i => (i * 1000003 % keys, 1L)).reduceByKey(_ + _).count()))
  }
}
