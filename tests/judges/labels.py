def labels(true_pass, false_fail, false_pass, true_fail):
    """Rows with that confusion table, in that order."""
    pairs = (
        [("pass", "pass")] * true_pass
        + [("pass", "fail")] * false_fail
        + [("fail", "pass")] * false_pass
        + [("fail", "fail")] * true_fail
    )
    return [{"human": human, "judge": judge} for human, judge in pairs]
