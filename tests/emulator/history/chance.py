"""Runs histories by plain chance, which is several times as fast as Hypothesis."""

from random import Random

from .rules import WEIGHTS, History

_LENGTHS = (30, 100, 300, 300, 1000)


def run_history(seed, entries_shown=40):
    """Gives its number of steps and a tally of what happened. The seed alone decides both."""
    random = Random(seed)
    rules = random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=random.choice(_LENGTHS))
    history = History(random.choice)
    with history.hub:
        try:
            for number, rule in enumerate(rules, 1):
                place = f"step {number}, {rule.__name__}"
                history.step(rule)
            place = "the recovery"
            history.finish()
        except Exception as error:
            error.add_note(f"At {place}, of the history with seed {seed}.")
            error.add_note("\n".join(map(str, history.hub.trace.entries(last=entries_shown))))
            raise
    return len(rules), history.judge.tally
