def main() -> None:
    """`hubctl`. Loading the commands takes long enough for a Ctrl-C, so signals come first."""
    try:
        from . import interrupts

        interrupts.take_over()
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    with interrupts.deciding_the_exit():
        from . import cli

        cli.main()


if __name__ == "__main__":
    main()
