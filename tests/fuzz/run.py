"""Coverage-guided fuzzing of one parser: `python -m tests.fuzz.run TARGET [--seconds N]`. Needs atheris.

A fault does not stop the run: one input of each kind is kept in the folder, and the exit status is 1.
"""

import argparse
import inspect
import os
import random
import sys
import time
import traceback
from pathlib import Path

import atheris

from tests.fuzz.targets import TARGETS, open_or_refuse

SLOW_SECONDS = 3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--folder", type=Path, default=Path(".cache/fuzz"))
    arguments = parser.parse_args()
    target, folder = TARGETS[arguments.target], arguments.folder / arguments.target
    corpus = folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)

    seeds = target.seeds()
    for index, seed in enumerate(seeds):
        assert open_or_refuse(seed), f"seed {index} does not open"
        (corpus / f"seed-{index}").write_bytes(seed)
    _instrument()
    faults, counts = set(), {"executions": 0, "opened": 0}
    started, cpu_started = time.monotonic(), time.process_time()

    def keep(kind, content, details):
        if kind not in faults:
            faults.add(kind)
            (folder / f"fault-{kind}").write_bytes(content)
            print(f"FAULT {kind}\n{details}", file=sys.stderr, flush=True)

    def test_one(content):
        before = time.process_time()
        counts["executions"] += 1
        try:
            counts["opened"] += open_or_refuse(content) is not None
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            last = [frame for frame in frames if "tensorwood" in frame.filename or frame is frames[0]][-1]
            keep(
                f"{type(error).__name__}-{Path(last.filename).stem}-{last.lineno}",
                content,
                traceback.format_exc(),
            )
        if (spent := time.process_time() - before) > SLOW_SECONDS:
            keep(f"slow-{spent:.0f}s", content, "")
        if (elapsed := time.monotonic() - started) > arguments.seconds:
            cpu = time.process_time() - cpu_started
            print(
                f"{arguments.target}: {elapsed:.0f} s ({cpu:.0f} s of CPU), {counts}, {len(faults)} faults",
                flush=True,
            )
            os._exit(bool(faults))  # libFuzzer would report a normal exit as a crash.

    def mutate(content, most, seed):
        chance = random.Random(seed)
        if chance.random() < 0.3:
            return atheris.Mutate(content, most)
        # The corpus fills with files that are refused early, so start often from one that is whole.
        content = chance.choice(seeds) if chance.random() < 0.5 else content
        for _ in range(chance.choice([1, 1, 2, 3])):
            content = target.mutate(content, chance)
        return content[:most]

    options = ["-max_len=20000", "-timeout=600", "-rss_limit_mb=4000", f"-artifact_prefix={folder}/"]
    atheris.Setup([sys.argv[0], *options, str(corpus)], test_one, custom_mutator=mutate)
    atheris.Fuzz()


def _instrument():
    """Trace the product alone. Opening the seeds has imported all of it that the target needs."""
    for name, module in list(sys.modules.items()):
        if name.startswith("tensorwood."):
            owned = [item for item in vars(module).values() if getattr(item, "__module__", None) == name]
            methods = [member for item in owned if isinstance(item, type) for member in vars(item).values()]
            for function in owned + methods:
                if inspect.isfunction(function):
                    # Branches only: tracing comparisons leaks every array that NumPy returns from one.
                    function.__code__ = atheris.patch_code(function.__code__, trace_dataflow=False)


if __name__ == "__main__":
    main()
