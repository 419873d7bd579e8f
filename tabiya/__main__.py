"""``python -m tabiya``."""

from tabiya.cli import main

if __name__ == "__main__":
    main()
