// Runs the pipelines that generator.lua wrote on Spark. operators.lua is the Sinter counterpart.
//
//     Conformance PLAN ANSWERS SCRATCH_DIRECTORY
import java.io.PrintWriter
import org.apache.spark._
import org.apache.spark.rdd.RDD
import org.apache.spark.storage.StorageLevel
import scala.collection.mutable.ArrayBuffer
import scala.io.Source

class ByRemainder extends Partitioner {
  def numPartitions = 3
  def getPartition(key: Any) = (key.asInstanceOf[Long] % 3).toInt
}

object Conformance {
  type Pair = (Long, Long)
  type Pairs = RDD[Pair]

  def mix(a: Long, b: Long): Long = (a * 31 + b + 7) % 1009
  def digest(values: Iterable[Long]): Long = values.map(mix(_, 1)).sum % 1009
  def digestInOrder(values: Iterable[Long]): Long = values.foldLeft(0L)(mix)
  def orNone(value: Option[Long]): Long = value.getOrElse(500L)
  def parse(line: String): Pair = { val cells = line.split("\t"); (cells(0).toLong, cells(1).toLong) }
  def line(pair: Pair): String = s"${pair._1}\t${pair._2}"

  def source(sc: SparkContext, name: String, a: Int, n: Int): Pairs = name match {
    case "parallelize" => sc.parallelize((1L to a).map(i => (i * i % 97, mix(i, a))), n)
    case "range"       => sc.range(1, a + 1, 1, n).map(i => (i % 61, i))
    case "emptyRDD"    => sc.emptyRDD[Pair]
  }

  def step(name: String, x: Pairs, y: Pairs, a: Int, n: Int, p: Option[Partitioner]): Pairs = {
    def by[T](default: => T)(chosen: Partitioner => T): T = p.fold(default)(chosen)
    val add = (s: Long, t: Long) => s + t
    name match {
      case "map"       => x.map { case (k, v) => (mix(k, v) % (a + 5), v) }
      case "filter"    => x.filter { case (k, v) => (k + v + a) % 4 != 0 }
      case "filterMap" => x.flatMap { case (k, v) => if (v % 3 != 0) Some((v, k)) else None }
      case "flatMap" | "mapMulti" => x.flatMap { case (k, v) => (1L to v % 3).map(i => (k + i, v)) }
      case "mapValues"     => x.mapValues(mix(_, a))
      case "flatMapValues" => x.flatMapValues(v => 1L to v % 3)
      case "mapPartitions" => x.mapPartitions(_.map { case (k, v) => (k, v + 1) }, a % 2 == 0)
      case "mapPartitionsWithIndex" =>
        x.mapPartitionsWithIndex((i, records) => records.map { case (k, v) => (k, v + i + 1) })
      case "keys"   => x.keys.keyBy(_ % 7)
      case "values" => x.values.keyBy(_ % 7)
      case "glom"   => x.values.glom().map(all => (all.length.toLong, digestInOrder(all)))
      case "pipe"   => x.map(line).pipe("cat").map(parse)

      case "union"       => x.union(y)
      case "unionAll"    => x.context.union(Seq(x, y, x))
      case "coalesce"    => x.coalesce(n)
      case "repartition" => if (a % 2 == 0) x.repartition(n) else x.coalesce(n, shuffle = true)
      case "partitionBy" => x.partitionBy(p.getOrElse(new HashPartitioner(n)))
      case "cartesian"   => x.cartesian(y).map { case ((k, v), (l, w)) => (k + l, mix(v, w)) }
      case "zip"         => x.zip(x.values).map { case ((k, v), w) => (k, v + w) }
      case "zipPartitions" =>
        x.zipPartitions(x.keys, a % 2 == 0)(_.zip(_).map { case ((k, v), l) => (k, v + l) })
      case "zipWithIndex"    => x.zipWithIndex().map { case ((k, _), i) => (k, i + 1) }
      case "zipWithUniqueId" => x.zipWithUniqueId().map { case ((k, _), i) => (k, i + 1) }
      case "sample"          => x.sample(false, 1)
      case "sampleByKey" =>
        x.sampleByKey(false, x.keys.collect().map(k => k -> (k % 2).toDouble).toMap)
      case "randomSplit"   => x.context.union(x.randomSplit(Array(1, 2)).toSeq)
      case "filterByRange" => x.filterByRange(a, a + 40)

      case "reduceByKey" => by(x.reduceByKey(add))(x.reduceByKey(_, add))
      case "foldByKey"   => by(x.foldByKey(0)(add))(x.foldByKey(0, _)(add))
      case "foldByKeyFromTen" => x.foldByKey(10)(add)
      case "aggregateByKey" =>
        val addMixed = (s: Long, v: Long) => s + mix(v, a)
        by(x.aggregateByKey(0L)(addMixed, add))(x.aggregateByKey(0L, _)(addMixed, add))
      case "combineByKey" =>
        val (create, addOne) = ((_: Long) => 1L, (s: Long, _: Long) => s + 1)
        by(x.combineByKey(create, addOne, add))(x.combineByKey(create, addOne, add, _))
      case "groupByKey" => by(x.groupByKey())(x.groupByKey(_)).mapValues(digest)
      case "groupBy" =>
        val key = (pair: Pair) => pair._2 % 11
        by(x.groupBy(key))(x.groupBy(key, _)).mapValues(group => digest(group.map(_._1)))
      case "countApproxDistinctByKey" =>
        val few = x.mapValues(_ % 3)
        by(few.countApproxDistinctByKey(0.01))(few.countApproxDistinctByKey(0.01, _))
      case "cogroup" =>
        by(x.cogroup(y))(x.cogroup(y, _)).mapValues { case (v, w) => mix(digest(v), digest(w)) }
      case "join" => by(x.join(y))(x.join(y, _)).mapValues { case (v, w) => mix(v, w) }
      case "leftOuterJoin" =>
        by(x.leftOuterJoin(y))(x.leftOuterJoin(y, _)).mapValues { case (v, w) => mix(v, orNone(w)) }
      case "rightOuterJoin" =>
        by(x.rightOuterJoin(y))(x.rightOuterJoin(y, _)).mapValues { case (v, w) => mix(orNone(v), w) }
      case "fullOuterJoin" =>
        by(x.fullOuterJoin(y))(x.fullOuterJoin(y, _)).mapValues { case (v, w) =>
          mix(orNone(v), orNone(w))
        }
      case "broadcastJoin" =>
        val small = x.context.broadcast(y.collect().groupMap(_._1)(_._2))
        def matches(k: Long, v: Long) = small.value.get(k).toSeq.flatten.map(w => (k, mix(v, w)))
        x.mapPartitions(_.flatMap { case (k, v) => matches(k, v) }, preservesPartitioning = true)
      case "groupWith" => x.groupWith(y).mapValues { case (v, w) => mix(digest(v), digest(w)) }
      case "subtractByKey" => by(x.subtractByKey(y))(x.subtractByKey(y, _))
      case "distinct"      => if (a % 2 == 0) x.distinct() else x.distinct(n)
      case "intersection"  => if (a % 2 == 0) x.intersection(y) else x.intersection(y, n)
      case "subtract"      => if (a % 2 == 0) x.subtract(y) else x.subtract(y, n)
      case "sortByKey"     => if (a % 3 == 0) x.sortByKey() else x.sortByKey(a % 2 == 0, n)
      case "sortBy"        => x.sortBy(_.swap, a % 2 == 0, n)
      case "repartitionAndSortWithinPartitions" =>
        x.repartitionAndSortWithinPartitions(p.getOrElse(new HashPartitioner(n)))

      case "cache"   => x.mapValues(identity).cache()
      case "persist" => x.mapValues(identity).persist(StorageLevel.DISK_ONLY)
      case "localCheckpoint" => x.mapValues(identity).localCheckpoint()
      case "checkpoint"      => val saved = x.mapValues(identity); saved.checkpoint(); saved
    }
  }

  def numbers(values: Iterable[Double]): String = values.map("%.3f".format(_)).mkString(" ")
  def inOrder(pairs: Iterable[Pair]): String = pairs.map { case (k, v) => s"$k:$v" }.mkString(" ")
  def sorted(pairs: Iterable[Pair]): String = inOrder(pairs.toSeq.sorted)

  def action(name: String, x: Pairs, a: Int, directory: String): Any = {
    val (sc, values) = (x.context, x.values)
    name match {
      case "collect"         => sorted(x.collect())
      case "collectInOrder"  => inOrder(x.collect())
      case "toLocalIterator" => sorted(x.toLocalIterator.toSeq)
      case "count"           => x.count()
      case "isEmpty"         => x.isEmpty()
      case "first"           => inOrder(Seq(x.first()))
      case "take"            => inOrder(x.take(a))
      case "top"             => inOrder(x.top(a))
      case "takeOrdered"     => inOrder(x.takeOrdered(a)(Ordering.by(_.swap)))
      case "takeSample"      => sorted(x.takeSample(false, 100000))
      case "min"             => inOrder(Seq(x.min()))
      case "max"             => inOrder(Seq(x.max()(Ordering.by(_.swap))))
      case "lookup"          => x.lookup(a).sorted.mkString(" ")
      case "sortedRange"     => sorted(x.sortByKey(a % 2 == 0, 4).filterByRange(a, a + 30).collect())
      case "collectAsMap"    => sorted(x.reduceByKey(_ + _).collectAsMap())
      case "reduceByKeyLocally"  => sorted(x.reduceByKeyLocally(_ + _))
      case "countByKey"          => sorted(x.countByKey())
      case "countByValue"        => sorted(values.countByValue())
      case "countApproxDistinct" => values.map(_ % 5).countApproxDistinct(0.01)
      case "reduce"        => values.reduce(_ + _)
      case "treeReduce"    => values.treeReduce(_ + _)
      case "fold"          => values.fold(10)(_ + _)
      case "aggregate"     => x.aggregate(10L)((s, pair) => s + pair._1, _ + _)
      case "treeAggregate" => x.treeAggregate(0L)((s, pair) => s + pair._1, _ + _)
      case "sum"           => values.sum().toLong
      case "stats" =>
        val stats = values.stats()
        numbers(Seq(values.mean(), values.variance(), values.stdev(), stats.min, stats.max))
      case "histogram" =>
        val (edges, counts) = values.histogram(4)
        val fixed = values.histogram(Array(1.0, 2, 50, 500))
        numbers(edges ++ (counts ++ fixed).map(_.toDouble))
      case "foreach" =>
        val total = sc.longAccumulator
        x.foreach(pair => total.add(pair._2))
        x.foreachPartition(_ => total.add(1))
        total.value
      case "saveAsTextFile" =>
        x.map(line).saveAsTextFile(directory)
        sorted(sc.textFile(directory).map(parse).collect())
      case "saveAsObjectFile" =>
        x.saveAsObjectFile(directory)
        sorted(sc.objectFile[Pair](directory).collect())
    }
  }

  def shuffles(rdd: RDD[_], earlier: collection.Seq[RDD[_]]): Int =
    if (earlier.contains(rdd)) 0
    else
      rdd.dependencies.map { dependency =>
        val own = if (dependency.isInstanceOf[ShuffleDependency[_, _, _]]) 1 else 0
        own + shuffles(dependency.rdd, earlier)
      }.sum

  def shape(rdd: Pairs, earlier: collection.Seq[Pairs]): String = {
    val partitioner = rdd.partitioner.fold("none") {
      case _: HashPartitioner        => "hash"
      case _: RangePartitioner[_, _] => "range"
      case _                         => "custom"
    }
    s"${rdd.getNumPartitions} partitions, $partitioner, ${shuffles(rdd, earlier)} shuffles"
  }

  def main(arguments: Array[String]): Unit = {
    val Array(plan, answersPath, scratch) = arguments
    val sc = new SparkContext(new SparkConf().setAppName("conformance"))
    sc.setCheckpointDir(s"$scratch/spark-checkpoints")
    val (answers, rdds, custom) = (new PrintWriter(answersPath), ArrayBuffer[Pairs](), new ByRemainder)
    for ((text, number) <- Source.fromFile(plan).getLines().zipWithIndex) {
      val Array(kind, name, rest @ _*) = text.split(" ")
      val Seq(left, right, a, n, p) = rest.map(_.toInt)
      if (kind == "pipeline") {
        rdds.clear()
        answers.println(name)
      } else if (kind == "action") {
        answers.println(action(name, rdds(left - 1), a, s"$scratch/spark-$number"))
      } else {
        val partitioner = if (p < 0) Some(custom) else Option.when(p > 0)(new HashPartitioner(p))
        val rdd =
          if (kind == "source") source(sc, name, a, n)
          else step(name, rdds(left - 1), rdds(right - 1), a, n, partitioner)
        answers.println(shape(rdd, rdds))
        rdds += rdd
      }
    }
    answers.close()
    sc.stop()
  }
}
