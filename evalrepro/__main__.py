import sys

from evalrepro.cli.main import main

sys.exit(main())
