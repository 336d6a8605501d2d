"""Try converted files on runtimes other than the pinned onnxruntime, and print a table of the results.

Usage: python3 scripts/try_runtimes.py    (onnxruntime-web needs Node.js and npm)

Each runtime is installed by itself under build/runtimes.
"""

from run_tests import development_environment

if __name__ == "__main__":
    development_environment().run("python", "-m", "tests.runtimes.compare", "build/runtimes")
