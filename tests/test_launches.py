import pytest

from benchmarks.h100 import Launches

PROGRAM = """
%body (x: s32[]) -> s32[] {{
  %x = s32[] parameter(0)
  %y = s32[] fusion(%x), calls=%other
  ROOT %z = s32[] custom-call(%y)
}}
%test (x: s32[]) -> pred[] {{
  %bound = s32[] constant({bound})
  ROOT %goes_on = pred[] compare(%x, %bound), direction={direction}
}}
ENTRY %main (x: s32[]) -> s32[] {{
  %first = s32[] copy(%x)
  ROOT %loop = s32[] while(%first), condition=%test, body=%body{known}
}}
"""


@pytest.mark.parametrize(
    ("bound", "direction", "known", "launches"),
    [
        ("5", "LT", ', backend_config={"known_trip_count":{"n":"4"}}', 1 + 4 * 2),
        ("5", "LT", "", 1 + 5 * 3),
        ("{5}", "LE", "", 1 + 6 * 3),
    ],
)
def test_a_loop_counts_for_each_trip_or_at_its_bound(bound, direction, known, launches):
    text = PROGRAM.format(bound=bound, direction=direction, known=known)
    assert Launches(text).in_all() == launches
