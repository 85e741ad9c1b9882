package baselines

import org.apache.spark.{SparkConf, SparkContext}
import org.apache.spark.rdd.RDD

/** Runs a workload once to warm up and then several times, and prints the times and the answer. */
abstract class BaselineQuery extends Serializable {

  /** The answer's rows. */
  def run(sc: SparkContext, arguments: Array[String]): Seq[Seq[Any]]

  /** Undoes a run, untimed. */
  def reset(arguments: Array[String]): Unit = ()

  /** The cells of a CSV file that has a header and no quotes. */
  def csv(sc: SparkContext, path: String): RDD[Array[String]] =
    sc.textFile(path, sc.defaultParallelism)
      .mapPartitionsWithIndex((index, lines) => if (index == 0) lines.drop(1) else lines)
      .map(_.split(','))

  def main(arguments: Array[String]): Unit = {
    val sc = new SparkContext(new SparkConf().setAppName(getClass.getName))
    val answer = run(sc, arguments)
    var (runs, spent) = (0, 0.0)
    while (runs < 2 || (runs < 5 && spent < 15)) {
      reset(arguments)
      sc.getPersistentRDDs.values.foreach(_.unpersist(blocking = true))
      System.gc()
      val start = System.nanoTime()
      run(sc, arguments)
      val seconds = (System.nanoTime() - start) / 1e9
      println(s"seconds: $seconds")
      runs += 1
      spent += seconds
    }
    answer.foreach(row => println(row.mkString(" ")))
    sc.stop()
  }
}
