"""A Spark cluster of two executor processes, on the loopback address only."""

import os
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
_BRIEF_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Djava.net.preferIPv4Stack=true"
_SETTINGS = {
    "spark.master": "local-cluster[2,1,512]",
    "spark.executor.memory": "512m",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.extraJavaOptions": _BRIEF_JVM,
    "spark.executor.extraJavaOptions": _BRIEF_JVM,
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.master.rest.enabled": "false",
    "spark.scheduler.minRegisteredResourcesRatio": "1",
    "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
    "spark.cores.max": "2",
    "spark.sql.execution.arrow.maxRecordsPerBatch": "64",
    "spark.sql.session.timeZone": "UTC",
    "spark.task.maxFailures": "1",
}


@contextmanager
def cluster(folder):
    import pyspark
    from pyspark.sql import SparkSession

    # Workers write their logs below Spark's home, so it gets one that is not the installed package.
    for part in ("bin", "jars", "python"):
        (folder / part).symlink_to(Path(pyspark.__file__).parent / part)
    (folder / "RELEASE").touch()
    environment = {
        "SPARK_HOME": folder,
        "SPARK_LOCAL_DIRS": folder / "scratch",
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
        "SPARK_SCALA_VERSION": "2.13",
        "PYSPARK_PYTHON": sys.executable,
        "PYTHONPATH": os.pathsep.join([str(ROOT / "core"), str(ROOT)]),
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in environment.items():
            patch.setenv(name, str(value))
        settings = _SETTINGS | {"spark.sql.warehouse.dir": str(folder / "warehouse")}
        session = SparkSession.builder.config(map=settings).getOrCreate()
        gateway = session.sparkContext._gateway
        try:
            yield session
        finally:
            session.stop()
            gateway.shutdown()
            gateway.proc.stdin.close()  # The driver's JVM ends when its input does.
            gateway.proc.wait(120)
            pyspark.SparkContext._gateway = pyspark.SparkContext._jvm = None
