import sys

from evalrepro.cli.main import start

sys.exit(start())
