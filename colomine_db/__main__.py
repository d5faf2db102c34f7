"""`python -m colomine_db` is the command line."""

from colomine_db.cli import main

if __name__ == "__main__":
    main(prog_name="colomine")
