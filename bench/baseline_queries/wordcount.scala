package baselines

import org.apache.spark.SparkContext

object wordcount extends BaselineQuery {
  def run(sc: SparkContext, arguments: Array[String]): Seq[Seq[Any]] = {
    val (words, squares) = sc
      .textFile(arguments(0), sc.defaultParallelism)
      .flatMap(_.split(' '))
      .map((_, 1L))
      .reduceByKey(_ + _)
      .map { case (_, count) => (1L, count * count) }
      .reduce((a, b) => (a._1 + b._1, a._2 + b._2))
    Seq(Seq(words, squares))
  }
}
