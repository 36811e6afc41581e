"""Serial host code beside C: `python -m bench.serial`."""
