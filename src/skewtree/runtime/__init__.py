"""What every package uses: errors, compilation, threads, safe writes and option parsing."""
