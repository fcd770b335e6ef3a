"""Declare the settings of the search for sound laws."""

from dataclasses import dataclass

from jaxcog.setting import setting


@dataclass(frozen=True, kw_only=True)
class LawSettings:
    """`jaxcog laws` and the `rules` setup read this."""

    effort: float = setting(1.0, "How long to search for sound laws, as a factor.", high=1000)
