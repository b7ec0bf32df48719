import sys


def doctor() -> None:
    """Show the devices, runtimes and codecs, and explain what is missing. It exits with 1 if there is a problem."""
    from uavdetect.system.doctor import facts

    topic, failed = "", False
    for fact in facts():
        print(f"{fact.topic if fact.topic != topic else '':<11}{'Problem: ' * fact.is_problem}{fact.text}", flush=True)
        topic, failed = fact.topic, failed or fact.is_problem
    if failed:
        sys.exit(1)


def shortcut() -> None:
    """Add UAV Detect to the menu and the desktop, and print the path of each entry."""
    from uavdetect.system.shortcut import make_shortcut

    print(*make_shortcut(), sep="\n")
