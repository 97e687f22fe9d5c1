from skewtree.cli import run

raise SystemExit(run())
