from kernelpad.cli import main

raise SystemExit(main())
