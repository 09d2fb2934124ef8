"""``python -m fastnlpml``."""

from fastnlpml.cli import main

if __name__ == "__main__":
    main()
