"""The local web workbench: `skewtree workbench`."""
