"""Every benchmark, in turn, each in a process of its own. Run nothing else meanwhile."""

import subprocess
import sys

for name in (
    "methods",
    "study_designs",
    "panels",
    "simulation",
    "machine",
    "commands",
    "opl_chapter",
    "breast_chapter",
    "short_runs",
    "early_stopping",
    "discovery_speed",
):
    print(f"\n## {name}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
