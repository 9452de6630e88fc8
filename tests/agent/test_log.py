from hypothesis import given, settings
from hypothesis import strategies as st

from manyseek.agent import wire
from manyseek.agent.log import MAX_ADVERTISED_EDGES, MAX_SEQUENCE, MAX_STREAMS, Holding, Log
from manyseek.sensing.observations import Observation, Order

names = st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 1), st.integers(0, 20)), unique=True, max_size=50)


def record(name):
    return Observation(*name, 0.0, Order("resume"))


def log_of(names):
    log = Log()
    for name in names:
        log.add(record(name))
    return log


def name_of(observation):
    return observation.author, observation.boot, observation.sequence


@settings(derandomize=True, deadline=None, max_examples=80)
@given(names, names)
def test_ranges_behave_as_a_plain_set(mine, theirs):
    log, holdings = log_of(mine), log_of(theirs).holdings()
    assert len(log) == len(mine)
    assert set(map(name_of, log)) == set(mine)
    assert sorted(map(name_of, log.missing_from(holdings))) == sorted(set(mine) - set(theirs))
    assert log.lacks_any_of(holdings) == bool(set(theirs) - set(mine))
    assert not log.lacks_any_of(log_of(mine[::2]).holdings())
    for name in mine + theirs:
        assert (record(name) in log) == (name in mine)
        assert any(holding.covers(record(name)) for holding in holdings) == (name in theirs)
    for holding in holdings:
        assert list(holding.edges) == sorted(set(holding.edges)), "neighbouring ranges are joined"


@settings(derandomize=True, deadline=None, max_examples=60)
@given(names, st.lists(st.integers(0, 2**53) | st.integers(0, 20), max_size=9))
def test_edges_in_any_order_yield_only_what_is_held_and_each_once(mine, edges):
    log, holdings = log_of(mine), [Holding("a", 0, tuple(edges))]
    log.lacks_any_of(holdings)
    offered = list(map(name_of, log.missing_from(holdings)))
    assert set(offered) <= set(mine)
    assert len(offered) == len(set(offered))


def test_more_holes_than_a_status_shows_are_filled_in_rounds_with_no_repeats():
    whole = log_of(("a", 0, number) for number in range(400))
    holed = log_of(("a", 0, number) for number in range(0, 400, 2))
    while missing := list(whole.missing_from(holed.holdings())):
        assert not any(observation in holed for observation in missing)
        for observation in missing:
            holed.add(observation)
    assert holed.holdings() == whole.holdings()


def test_the_largest_status_that_the_limits_allow_fits_in_a_message():
    edges = tuple(range(MAX_SEQUENCE + 1 - MAX_ADVERTISED_EDGES, MAX_SEQUENCE + 1))
    holdings = [Holding("\U0001f681" * 32, 2**53, edges)] * (MAX_STREAMS + 1)
    assert len(wire.encode(holdings)) < wire.MAX_MESSAGE_BYTES - 5000
