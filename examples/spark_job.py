"""Add a column `tuples` to a Parquet table of reviews, with Spark.

    spark-submit examples/spark_job.py reviews.parquet labelled.parquet --column text

Each worker needs absa-hf installed, and must be able to reach the model: a Hub id or a shared folder.
"""

import argparse
from collections.abc import Iterator

import pyarrow
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType
from transformers import AutoConfig

import absa_hf
from absa_hf.dataset_scripts.builder import row_features
from absa_hf.tasks import get_task


def with_tuples(reviews: DataFrame, column: str, model: str | None) -> DataFrame:
    task = get_task(AutoConfig.from_pretrained(model or absa_hf.BUILTIN_MODEL).task)
    labelled = row_features(task).arrow_schema.field("tuples").type.value_type
    tuples_type = pyarrow.list_(pyarrow.struct([*labelled, ("score", pyarrow.float64())]))

    def label(batches: Iterator[pyarrow.RecordBatch]) -> Iterator[pyarrow.RecordBatch]:
        absa = absa_hf.shared_pipeline(model)
        for batch in batches:
            yield batch.append_column("tuples", pyarrow.array(absa(batch[column].to_pylist()), tuples_type))

    added = from_arrow_schema(pyarrow.schema({"tuples": tuples_type}))
    return reviews.mapInArrow(label, StructType([*reviews.schema, *added]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("input")
    parser.add_argument("output", help="must not exist yet")
    parser.add_argument("--column", default="text")
    parser.add_argument("--model", help="default: the built-in model")
    arguments = parser.parse_args()

    spark = SparkSession.builder.appName("absa").getOrCreate()
    reviews = spark.read.parquet(arguments.input)
    if arguments.column not in reviews.columns or "tuples" in reviews.columns:
        parser.error(f"the table needs a column {arguments.column!r} and none named 'tuples'; it has {reviews.columns}")
    # A small file is one partition, which would leave all workers but one idle.
    reviews = reviews.repartition(max(reviews.rdd.getNumPartitions(), 2 * spark.sparkContext.defaultParallelism))
    with_tuples(reviews, arguments.column, arguments.model).write.parquet(arguments.output)
    spark.stop()


if __name__ == "__main__":
    main()
