import re

from synthesis import Statistics, inverse_method, parse_model

MODEL = """
var x : clock; p : parameter;
automaton a
loc working: invariant x <= p reward { 2 }
    when x >= 1 goto done;
loc done: invariant True
end
init := { discrete = loc[a] := working; continuous = x = 0 & p >= 1; }
end
"""


def test_a_query_for_a_mean_is_answered_with_its_interval():
    tile = inverse_method(parse_model(MODEL), {"p": 3})
    words = tile.assess("R=? [ C<=10 ]", statistics=Statistics(seed=1)).words()
    low, high = map(float, re.search(r"the mean lies in \[(.*), (.*)\]", words).groups())
    assert 3.8 < low <= 4 <= high < 4.2  # 2 for each unit of a stay that is uniform on [1, 3]
