"""A study: every policy on every scenario, with the same seeds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from manyseek.bench import workers
from manyseek.bench.conformance import check_policy
from manyseek.bench.fingerprints import digest, is_built_in, policy_fingerprint, suite_fingerprint
from manyseek.bench.journal import Entry, Journal
from manyseek.bench.statistics import Row, summarise
from manyseek.bench.suite import Suite
from manyseek.bench.suites import find_suite
from manyseek.bench.tables import markdown_table, write_tables
from manyseek.bench.trial import Outcome, Trial
from manyseek.bench.variants import Variant, variants
from manyseek.errors import InputError
from manyseek.policies.policy import PolicyMaker
from manyseek.policies.registry import find_policy
from manyseek.sim.simulator import Simulation

FIRST_PUBLISHED_SEED = 10_000  # tune on seeds below this
MAX_TRIALS = 10_000  # of each policy on each scenario
MAX_LOOKS = 5_000

Policies = Sequence[str | PolicyMaker] | Mapping[str, str | PolicyMaker]


@dataclass(frozen=True, eq=False)
class Study:
    suite: Suite
    seeds: range
    outcomes: Mapping[Variant, Mapping[str, Sequence[Outcome]]]  # by scenario, policy and seed
    resumed: int = 0  # trials that were already in the folder
    folder: Path | None = None

    @cached_property
    def rows(self) -> list[Row]:
        """A row for each scenario and policy. Ratios are to the scenario's first policy."""
        return [
            {"scenario": str(variant), "policy": label} | summarise(outcomes, next(iter(by_policy.values())))
            for variant, by_policy in self.outcomes.items()
            for label, outcomes in by_policy.items()
        ]

    def table(self) -> str:
        return markdown_table(self.rows)


def bench(
    suite: Suite | str | Path,
    scenarios: Sequence[str] = (),
    policies: Policies = (),
    *,
    trials: int = 50,
    seed: int = FIRST_PUBLISHED_SEED,
    vary: Sequence[str] = (),
    looks: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    out: Path | str | Callable[[str], Path] | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Study:
    """Compare policies on a suite or mission file: by default all of its own, on all of its scenarios.

    A policy from outside manyseek must first pass `check_policy`. With `out`, each trial is saved as it ends,
    those already there are not run again, and tables and figures are written at the end.
    `out` may be a function from the study's name to its folder.
    """
    suite = suite if isinstance(suite, Suite) else find_suite(suite)
    if not 1 <= trials <= MAX_TRIALS:
        raise InputError(f"trials must be from 1 to {MAX_TRIALS:,}, but is {trials}.")
    if looks is not None:
        if suite.looks is None or not 1 <= looks <= MAX_LOOKS:
            raise InputError(f"looks must be from 1 to {MAX_LOOKS:,}, and only for a suite that is scored by looks.")
        suite = replace(suite, looks=looks)
    seeds = range(seed, seed + trials)
    makers = {variant: _makers(suite, variant, policies, seed) for variant in variants(suite, scenarios, vary)}
    first = next(iter(makers))
    for label, maker in makers[first].items():
        if not is_built_in(maker):
            try:
                check_policy(maker, first.world(suite, seed)[0])
            except InputError as error:
                raise InputError(f"{label}: {error}") from error
    stamps = {(v, label): policy_fingerprint(maker) for v in makers for label, maker in makers[v].items()}
    # Seed by seed, so that an interrupted study has as many trials of each policy.
    plan = [Trial(variant, label, makers[variant][label], seed) for seed in seeds for variant, label in stamps]
    keys = [digest([trial.variant, stamps[trial.variant, trial.label], trial.seed, suite.looks]) for trial in plan]

    folder, journal = None, None
    if out is not None:
        fingerprint = suite_fingerprint(suite)
        folder = out(f"{suite.name}-{fingerprint[:8]}") if callable(out) else Path(out)
        journal = Journal(folder, suite.name, fingerprint)
    done = dict(journal.outcomes) if journal else {}
    waiting = [index for index, key in enumerate(keys) if key not in done]
    resumed = len(plan) - len(waiting)
    progress(resumed, len(plan))
    if waiting:
        to_run = [plan[index] for index in waiting]
        results = workers.on_cluster(suite, to_run, scheduler) if scheduler else workers.on_cores(suite, to_run, jobs)
        for count, (index, outcome) in enumerate(results, resumed + 1):
            trial, key = to_run[index], keys[waiting[index]]
            done[key] = outcome
            if journal:
                journal.add(Entry(key, str(trial.variant), trial.label, trial.seed, outcome))
            progress(count, len(plan))

    outcomes: dict[Variant, dict[str, list[Outcome]]] = {variant: {} for variant in makers}
    for trial, key in zip(plan, keys, strict=True):
        outcomes[trial.variant].setdefault(trial.label, []).append(done[key])
    study = Study(suite, seeds, outcomes, resumed, folder)
    if folder:
        from manyseek.bench.figures import draw_figures

        write_tables(suite, study.rows, outcomes, seeds, folder)
        draw_figures(study.rows, outcomes, folder)
    return study


def _makers(suite: Suite, variant: Variant, policies: Policies, seed: int) -> dict[str, PolicyMaker]:
    """By label. A name that the suite lists gets the suite's settings. Each is set up once, to fail early."""
    listed = suite.policies(variant.scenario)
    if not isinstance(policies, Mapping):
        policies = {_label(policy): policy for policy in policies or listed}
    mission, scenario = variant.world(suite, seed)
    makers = {}
    for label, policy in policies.items():
        makers[label] = find_policy(listed.get(policy.lower(), policy)) if isinstance(policy, str) else policy
        Simulation(mission, scenario, makers[label], seed)
    return makers


def _label(policy: str | PolicyMaker) -> str:
    if isinstance(policy, partial):
        return ",".join([_label(policy.func), *(f"{key}={value}" for key, value in policy.keywords.items())])
    return policy if isinstance(policy, str) else getattr(policy, "__name__", type(policy).__name__)
