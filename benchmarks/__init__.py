"""Speed, quality and memory of emlib beside its peers. Run `python -m benchmarks --help`."""
