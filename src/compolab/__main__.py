"""`python -m compolab` is the `compolab` command."""

from compolab.cli.main import main

if __name__ == "__main__":
    main()
