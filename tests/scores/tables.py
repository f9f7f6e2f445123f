def trials(*items, **columns):
    """One row for each trial. An item is a score or a list of scores, and None is an errored trial."""
    return [
        {
            "id": f"q{index}",
            "trial": trial,
            "score": score,
            "error": "timeout" if score is None else None,
            **{name: values[index] for name, values in columns.items()},
        }
        for index, item in enumerate(items)
        for trial, score in enumerate(item if isinstance(item, list) else [item])
    ]


def paired(*, same=0, worse=0, better=0, errored=0):
    """A baseline and a candidate. The candidate's errors fall on items that the baseline passed."""
    baseline = [1] * (same + worse + errored) + [0] * better
    candidate = [1] * same + [0] * worse + [None] * errored + [1] * better
    return trials(*baseline), trials(*candidate)
