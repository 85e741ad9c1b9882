package baselines

import org.apache.spark.SparkContext

object kmeans extends BaselineQuery {
  final val Dimensions = 8

  def nearest(centres: Array[Array[Double]], point: Array[Double]): Int = {
    var best = 0
    var least = Double.PositiveInfinity
    var index = 0
    while (index < centres.length) {
      val centre = centres(index)
      var distance = 0.0
      var i = 0
      while (i < Dimensions) {
        distance += (point(i) - centre(i)) * (point(i) - centre(i))
        i += 1
      }
      if (distance < least) {
        best = index
        least = distance
      }
      index += 1
    }
    best
  }

  /** A total holds the sum of each coordinate, and then the number of points. */
  def add(total: Array[Double], coordinates: Array[Double], points: Double): Array[Double] = {
    var i = 0
    while (i < Dimensions) {
      total(i) += coordinates(i)
      i += 1
    }
    total(Dimensions) += points
    total
  }

  def run(sc: SparkContext, arguments: Array[String]): Seq[Seq[Any]] = {
    val points = csv(sc, arguments(0)).map(_.map(_.toDouble)).cache()
    val centres = points.take(10)
    for (_ <- 1 to 10) {
      val shared = sc.broadcast(centres.clone())
      val totals = points
        .keyBy(nearest(shared.value, _))
        .aggregateByKey(new Array[Double](Dimensions + 1))(
          add(_, _, 1),
          (total, other) => add(total, other, other(Dimensions))
        )
      for ((index, total) <- totals.collect())
        centres(index) = total.take(Dimensions).map(_ / total(Dimensions))
    }
    centres.map(_.toSeq).toSeq
  }
}
