"""`python -m jostle` is the command."""

from jostle.tools.cli import main

if __name__ == "__main__":
    main()
