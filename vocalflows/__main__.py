import sys

from vocalflows.cli import main

sys.exit(main())
