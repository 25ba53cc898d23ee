"""`python -m jostle` is the command."""

import sys

from jostle.tools.cli import main

if __name__ == "__main__":
    sys.argv[0] = "jostle"  # for the messages that repeat the command
    main()
