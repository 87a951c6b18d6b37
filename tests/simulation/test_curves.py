"""The plot of a sweep."""

from xml.etree import ElementTree

import smc


def test_equal_verdicts_of_different_series_do_not_hide_each_other(tmp_path):
    model = tmp_path / "m.sm"
    model.write_text("ctmc const int a; const int b; module m s : [0..1]; [] s=0 -> a+b : (s'=1); endmodule")
    smc.sweep(str(model), "P>=0.5 [ F<=100 s=1 ]", constants="a=1:4,b=1:3", seed=1).plot(tmp_path / "c.svg")
    marks = [each for each in ElementTree.parse(tmp_path / "c.svg").iter() if "fill" in each.get("style", "")]
    places = [(mark.get("x"), mark.get("y")) for mark in marks if mark.tag.endswith("use")]
    assert len(set(places)) == len(places) == 4 * 3 + 3  # the legend has one of each series
