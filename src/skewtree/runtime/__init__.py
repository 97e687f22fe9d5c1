"""What every layer stands on: errors, compilation, threads, safe writes, short forms."""
