from skewtree.cli import main

raise SystemExit(main())
