"""The table that the benchmarks print."""

missed: list[str] = []


def row(what: str, ours: str, perf: str = "", target: str = "", is_met: bool = True) -> None:
    print(f"{what:62}{ours:>12}{perf:>12}   {target}{'' if is_met else '   MISSED'}", flush=True)
    if not is_met:
        missed.append(what)
