import atexit
import gc


def main() -> None:
    # Importing makes many objects and no garbage, so Python's default spends a fifth of a start on looking for it.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # And as much again on looking for it at the end.
    from memoryportal.cli.main import main as run_command

    run_command()


if __name__ == "__main__":
    main()
