package baselines

import java.io.File
import java.nio.channels.FileChannel
import org.apache.commons.io.FileUtils
import scala.util.Using
import org.apache.spark.SparkContext

object sort extends BaselineQuery {
  override def reset(arguments: Array[String]): Unit =
    FileUtils.deleteDirectory(new File(arguments(1)))

  def run(sc: SparkContext, arguments: Array[String]): Seq[Seq[Any]] = {
    sc.textFile(arguments(0), sc.defaultParallelism)
      .keyBy(_.substring(0, 10))
      .sortByKey()
      .values
      .saveAsTextFile(arguments(1))
    for (file <- new File(arguments(1)).listFiles() if file.getName.startsWith("part-"))
      Using.resource(FileChannel.open(file.toPath))(_.force(true))
    Seq()
  }
}
