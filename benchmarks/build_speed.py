"""The speed and peak memory of `vocalflows build`.

python -m benchmarks.build_speed SONGS --out DATA
"""

import argparse
import resource
import subprocess
import sys
import time
from pathlib import Path

from vocalflows_data.building.store import Build


def time_build(songs: Path, out: Path) -> None:
    if out.exists():
        raise SystemExit(f"{out} exists, and a cached song would take no time.")
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "vocalflows", "build", songs, "--out", out], check=False)
    seconds, build = time.perf_counter() - started, Build(out)
    durations = [build.entry(song.key).alignment().duration for song in build.manifest().songs]
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
    print(
        f"build: {len(durations)} songs, {sum(durations) / seconds:.1f} times real time, peak {peak:.2f} GB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("songs", type=Path)
    parser.add_argument("--out", type=Path, required=True, help="a new folder to build into")
    options = parser.parse_args()
    time_build(options.songs, options.out)


if __name__ == "__main__":
    main()
