"""`python -m lawley` is the `lawley` command."""

from lawley.cli.main import main

if __name__ == "__main__":
    main(prog_name="lawley")
